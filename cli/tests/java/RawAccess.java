import java.lang.ref.WeakReference;
import jdk.internal.misc.Unsafe;

/** What {@code Unsafe} does behind the backs of the collector and of agents. */
public class RawAccess {
    static final Unsafe UNSAFE = Unsafe.getUnsafe();

    static Object inObject(Object holder, int slot) { return UNSAFE.getReference(holder, (long) slot << 2); }

    static Object inArray(Object[] array, int index) { return UNSAFE.getReference(array, 16 + ((long) index << 2)); }

    static Object allocate() throws InstantiationException { return UNSAFE.allocateInstance(RawAccess.class); }

    public static void main(String[] arguments) throws Exception {
        Object key = new Object();
        Object[] array = {key};
        WeakReference<Object> weak = new WeakReference<>(key);
        int count = 0;
        for (int i = 0; i < 20_000; i++) {
            if (inObject(weak, 3) == inArray(array, 0) && allocate() != null) count++;
        }
        System.out.println(count);
    }
}
