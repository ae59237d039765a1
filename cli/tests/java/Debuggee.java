/** Warms its methods up, and then calls each once more for {@link Debugger}. */
public class Debuggee {
    record Point(int x, int y) {}

    static int leaf(int value) {
        int doubled = 2 * value;
        return doubled + 1; // The debugger knows this line's number.
    }

    static int inlining(int seed) {
        return leaf(seed + 1) + 1;
    }

    /** The tests forbid inlining it, so a breakpoint here leaves its callers' frames compiled. */
    static void apart() {}

    static long inner(int seed, double scale) {
        long wide = (long) seed << 32;
        Point point = new Point(seed, seed + 1);
        int spent = seed * 3;
        double real = scale * spent;
        apart();
        return wide + point.y + (long) real;
    }

    static long outer(int seed) {
        String unread = "unread";
        int sum = 0;
        for (int i = 0; i < 3; i++) {
            long step = seed + i;
            sum += step;
        }
        float last = sum;
        int added = 1;
        return inner(sum, 0.5) + added;
    }

    static void warmed() {}

    static void tell(boolean isWarm) {
        if (isWarm) warmed();
    }

    /** Its frame is taken over from the interpreter. */
    static void warmUp(int calls) {
        String text = "before the loop";
        long wide = -calls;
        for (int i = 1; i <= calls; i++) {
            inlining(i);
            outer(i);
            tell(i == calls);
        }
    }

    public static void main(String[] arguments) {
        warmUp(200_000);
        System.out.println("outer gives " + outer(10));
        System.out.println("inlining gives " + inlining(20));
    }
}
