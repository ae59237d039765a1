import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Keeps a crowd of virtual threads parked at once, each in compiled frames with a monitor and two scoped values. */
public class VirtualThreads {
    static final ScopedValue<Integer> NUMBER = ScopedValue.newInstance();
    static final Object MONITOR = new Object();
    static final ReentrantLock LOCK = new ReentrantLock();
    static final AtomicInteger WRONG = new AtomicInteger();
    static long underMonitor, underLock;
    static volatile boolean released;
    static CountDownLatch arrived;

    static void check(boolean holds) {
        if (!holds) WRONG.incrementAndGet();
    }

    /** A lost update shows in the totals. */
    static void count(int number) {
        synchronized (MONITOR) {
            long seen = underMonitor;
            if (number % 64 == 0) Thread.yield();
            underMonitor = seen + number;
        }
        LOCK.lock();
        try {
            long seen = underLock;
            if (number % 64 == 1) Thread.yield();
            underLock = seen + number;
        } finally {
            LOCK.unlock();
        }
    }

    static void await(int number) {
        Thread self = Thread.currentThread();
        int[] own = {number};
        synchronized (own) {
            check(NUMBER.get() == ~number);
            arrived.countDown();
            while (!released) LockSupport.park();
            check(Thread.holdsLock(own) && NUMBER.get() == ~own[0] && Thread.currentThread() == self);
        }
    }

    static void live(int number) {
        check(NUMBER.get() == number);
        ScopedValue.where(NUMBER, ~number).run(() -> await(number));
        count(NUMBER.get());
    }

    static void crowd(int size) throws InterruptedException {
        underMonitor = underLock = 0;
        released = false;
        arrived = new CountDownLatch(size);
        Thread[] threads = new Thread[size];
        for (int i = 0; i < size; i++) {
            int number = i;
            threads[i] = Thread.startVirtualThread(() -> ScopedValue.where(NUMBER, number).run(() -> live(number)));
        }
        arrived.await();
        System.gc();
        released = true;
        for (Thread thread : threads) LockSupport.unpark(thread);
        for (Thread thread : threads) thread.join();
    }

    public static void main(String[] arguments) throws InterruptedException {
        for (int i = 0; i < 4; i++) crowd(4_000);
        crowd(Integer.parseInt(arguments[0]));
        System.out.println(underMonitor + " " + underLock + ", " + WRONG + " wrong");
    }
}
