import java.util.concurrent.CountDownLatch;

/** A loop that was compiled during a class's initialization reads its field from another thread. */
public class InitializingLoop {
    static final CountDownLatch hasStarted = new CountDownLatch(1);
    static final Thread reader = new Thread(new Reader());
    static volatile long seen = -1;

    static class Slow {
        static int value;

        static {
            for (int i = 0; i < 30_000; i++) Work.run(20, 1);
            reader.start();
            try {
                hasStarted.await();
                Thread.sleep(50);
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
            value = 42;
        }
    }

    static class Reader implements Runnable {
        public void run() {
            hasStarted.countDown();
            seen = Work.run(400_000_000, 399_999_999);
        }
    }

    static class Work {
        static long run(int count, int from) {
            long last = 0, hash = 1;
            for (int i = 0; i < count; i++) {
                hash = hash * 31 + (hash >>> 7);
                if (i >= from) last = Slow.value;
            }
            return hash == 12345 ? 0 : last;
        }
    }

    public static void main(String[] arguments) throws Exception {
        int value = Slow.value;
        reader.join();
        System.out.println(value + " " + seen);
    }
}
