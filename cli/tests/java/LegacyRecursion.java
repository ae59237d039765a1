/** Enters a monitor twice, after a light lock has used the same records. */
public class LegacyRecursion {
    static int count;

    static void twice(Object lock) {
        synchronized (lock) {
            synchronized (lock) { count++; }
        }
    }

    public static void main(String[] arguments) throws Exception {
        Object light = new Object(), inflated = new Object();
        synchronized (inflated) { inflated.wait(1); }
        for (int i = 0; i < 200_000; i++) {
            twice(light);
            twice(inflated);
        }
        System.out.println(Thread.holdsLock(inflated));
    }
}
