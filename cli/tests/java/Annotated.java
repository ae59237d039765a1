import jdk.internal.vm.annotation.DontInline;
import jdk.internal.vm.annotation.ForceInline;

/** The VM heeds these annotations only on the boot class path. */
public class Annotated {
    @DontInline
    static int tiny(int x) { return x; }

    @ForceInline
    static int rare(int x) { return (x * x + 3 * x + 7) % (x | 1) + (x * x + 5 * x + 11) % (x | 2) + (x >> 3 ^ x << 5); }

    static int both(int x) { return x % 1000 == 0 ? rare(x) : tiny(x); }

    public static void main(String[] arguments) {
        int hash = 0;
        for (int i = 0; i < 20_000; i++) hash = hash * 31 + both(i);
        System.out.println(hash);
    }
}
