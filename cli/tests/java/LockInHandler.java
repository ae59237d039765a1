/** Long loops that hold a lock, in handlers of an error that compiled code never throws. */
public class LockInHandler {
    static class Broken { static int value = Integer.parseInt("x"); }

    static final Object LOCK = new Object();

    static long locksInside(int rounds) {
        long sum = 0;
        try {
            sum = Broken.value;
        } catch (LinkageError expected) {
            synchronized (LOCK) {
                for (int i = 0; i < rounds; i++) sum += i ^ (sum >> 3);
            }
        }
        return sum;
    }

    static long locksAround(int rounds) {
        long sum = 0;
        synchronized (LOCK) {
            try {
                sum = Broken.value;
            } catch (LinkageError expected) {
                for (int i = 0; i < rounds; i++) sum += i ^ (sum >> 3);
            }
        }
        return sum;
    }

    public static void main(String[] arguments) {
        System.out.println(locksInside(1_000_000) + " " + locksAround(1_000_000) + " " + Thread.holdsLock(LOCK));
    }
}
