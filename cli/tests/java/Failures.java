import java.util.*;
import java.util.function.IntSupplier;

/** Prints every different message and trace that failing methods give, from their first call until long after they are compiled. */
public class Failures {
    static class Link {
        Link next;
        int value;
        int[] numbers;
        Object[] things;
        IntSupplier task;
        Integer box;
        RuntimeException failure;

        int get() { return value; }
    }

    static final ScopedValue<String> BOUND = ScopedValue.newInstance();

    static int dereference(Link link, int how) {
        switch (how) {
            case 0: return link.next.value;
            case 1: return link.next.value = 1;
            case 2: return link.next.get();
            case 3: return link.numbers.length;
            case 4: return link.numbers[0];
            case 5: link.things[0] = link; return 0;
            case 6: synchronized (link.next) { return 0; }
            case 7: return link.task.getAsInt();
            case 8: return link.box;
            default: throw link.failure;
        }
    }

    static int inlining(Link link, int how) {
        return dereference(link, how) + 1;
    }

    static String describe(Throwable thrown, int frames) {
        return thrown + " " + Arrays.asList(thrown.getStackTrace()).subList(0, frames);
    }

    static void printNullPointers() {
        Link full = new Link(), empty = new Link();
        full.next = full;
        full.numbers = new int[1];
        full.things = new Object[1];
        full.task = () -> 1;
        full.box = 1;
        Set<String> seen = new TreeSet<>();
        for (int i = 0; i < 200_000; i++) {
            boolean fails = i > 20_000 && i % 101 == 0;
            try {
                inlining(fails ? empty : full, i % (fails ? 10 : 9));
            } catch (NullPointerException e) {
                seen.add(describe(e, 3));
            }
        }
        seen.forEach(System.out::println);
    }

    static int entered, left;

    static int descend(int depth, Object monitor) {
        entered++;
        try {
            synchronized (monitor) {
                return depth == 0 ? 0 : descend(depth - 1, monitor) + 1;
            }
        } finally {
            left++;
        }
    }

    /** The VM forgets a thread's scoped values when its stack overflows, and finds them again in its frames. */
    static String overflow(int depth) {
        Object monitor = new Object();
        try {
            descend(depth, monitor);
            return "returns";
        } catch (StackOverflowError e) {
            String top = e.getStackTrace()[0].getMethodName();
            return e + " in " + top + ", locked " + Thread.holdsLock(monitor) + ", open " + (entered - left) + ", " + BOUND.get();
        }
    }

    static String bindAndOverflow(int depth) {
        return ScopedValue.where(BOUND, "bound").call(() -> overflow(depth));
    }

    public static void main(String[] arguments) {
        printNullPointers();
        Set<String> seen = new TreeSet<>();
        for (int i = 1; i <= 60_000; i++) seen.add(bindAndOverflow(i % 15_000 == 0 ? -1 : 3));
        seen.forEach(System.out::println);
    }
}
