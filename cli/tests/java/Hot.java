/** Calls two small methods until they are compiled. */
public class Hot {
    static int twice(int x) { return x + x; }

    static int mix(int hash, int x) { return hash * 31 + twice(x); }

    public static void main(String[] arguments) {
        int hash = 0;
        for (int i = 0; i < 20_000; i++) hash = mix(hash, twice(i));
        System.out.println(hash);
    }
}
