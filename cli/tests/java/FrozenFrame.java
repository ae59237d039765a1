import java.util.concurrent.locks.LockSupport;

/** A virtual thread parks below a megamorphic call, and a new class then invalidates the caller's code. */
public class FrozenFrame {
    static class Shape { int sides() { return 1; } }
    static class Late extends Shape { int sides() { return 2; } }
    static abstract class Step { abstract void run(); }

    static final Step[] STEPS = {
        new Step() { void run() { pause(); } }, new Step() { void run() { pause(); } },
        new Step() { void run() { pause(); } }, new Step() { void run() { pause(); } },
        new Step() { void run() { pause(); } }, new Step() { void run() { pause(); } },
        new Step() { void run() { pause(); } }, new Step() { void run() { pause(); } },
        new Step() { void run() { pause(); } }, new Step() { void run() { pause(); } },
        new Step() { void run() { pause(); } }, new Step() { void run() { pause(); } },
        new Step() { void run() { pause(); } }, new Step() { void run() { pause(); } },
        new Step() { void run() { pause(); } }, new Step() { void run() { pause(); } },
    };
    static volatile boolean holds;
    static Shape shape = new Shape();

    static void pause() {
        while (holds) LockSupport.park();
    }

    static int work(Step step) {
        step.run();
        return shape.sides();
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < 300_000; i++) work(STEPS[i % STEPS.length]);
        holds = true;
        Thread parked = Thread.startVirtualThread(() -> System.out.println(work(STEPS[STEPS.length - 1])));
        while (parked.getState() != Thread.State.WAITING) Thread.sleep(1);
        shape = (Shape) Class.forName("FrozenFrame$Late").getDeclaredConstructor().newInstance();
        holds = false;
        LockSupport.unpark(parked);
        parked.join();
    }
}
