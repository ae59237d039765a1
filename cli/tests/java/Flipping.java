import java.util.function.IntBinaryOperator;

/**
 * Methods whose behaviour changes with each phase. A phase is long enough for a compilation, and a rare case comes
 * only at its end, so no profile learns of it from the interpreter first.
 */
public class Flipping {
    static final int CALLS = 12_000;

    interface Shape { int sides(); }
    record Line() implements Shape { public int sides() { return 1; } }
    record Triangle() implements Shape { public int sides() { return 3; } }
    record Square() implements Shape { public int sides() { return 4; } }
    static class Box { int value = 1; }
    static class Broken {
        static int value = Integer.parseInt("broken");

        static int get() { return value; }
    }
    /** The tests delete its class file. */
    static class Missing {
        static int value;
    }

    static final Shape[] SHAPES = {new Line(), new Triangle(), new Square(), () -> 5};
    static final Object[] VALUES = {"text", 1, null, new int[1]};
    static final Object[][] ARRAYS = {new Object[1], new String[1], new Integer[1]};
    static final Box[] BOXES = {new Box(), null};
    static final int[] TABLE = {1, 2, 3, 4, 5, 6, 7, 8};
    static final RuntimeException FAILURE = new IllegalStateException();

    static int branch(int phase, int rare) {
        return (phase % 2 == 0 ? 1 : 2) + (rare != 0 ? 5 : 0);
    }

    static int arm(int phase, int rare) {
        return switch ((phase + rare) % 3) { case 0 -> 7; case 1 -> 11; default -> 13; };
    }

    static int receiver(int phase, int rare) {
        return SHAPES[phase + rare & 3].sides();
    }

    static int typeTest(int phase, int rare) {
        return VALUES[phase + rare & 3] instanceof Comparable ? 1 : 0;
    }

    static int cast(int phase, int rare) {
        return ((CharSequence) VALUES[rare * phase & 3]).length();
    }

    static int store(int phase, int rare) {
        ARRAYS[rare * phase % 3][0] = "text";
        return 1;
    }

    static int nullField(int phase, int rare) {
        return BOXES[rare].value;
    }

    static int nullReceiver(int phase, int rare) {
        return VALUES[2 * rare].hashCode() & 0;
    }

    static int division(int phase, int rare) {
        return phase / (1 - rare);
    }

    static int overflow(int phase, int rare) {
        return Math.addExact(Integer.MAX_VALUE, rare);
    }

    static int negativeSize(int phase, int rare) {
        return new int[-rare].length;
    }

    static int copy(int phase, int rare) {
        System.arraycopy(TABLE, rare, new int[8], 0, 8);
        return 1;
    }

    /** The tests forbid inlining it. */
    static int fail(int rare) {
        if (rare != 0) throw FAILURE;
        return 0;
    }

    static int handler(int phase, int rare) {
        try {
            return fail(rare);
        } catch (IllegalStateException e) {
            return 3;
        }
    }

    static int range(int phase, int rare) {
        return TABLE[8 * rare];
    }

    static int rangeInLoop(int phase, int rare) {
        int sum = 0;
        for (int i = -rare * (phase & 1); i < 8 + rare; i++) sum += TABLE[i];
        return sum;
    }

    /** Checks in front of the loop would fail, though none in it does. */
    static int earlyExit(int phase, int rare) {
        Box box = BOXES[rare];
        int sum = 0;
        for (int i = 0; i < 8 + 100 * rare; i++) {
            if (TABLE[i] == 8 - 7 * rare) break;
            sum += box.value;
        }
        return sum;
    }

    static int wrappingCounter(int phase, int rare) {
        int sum = 0, limit = rare * (Integer.MAX_VALUE - 12) + 12;
        for (int i = limit - 12; i <= limit && i >= 0; i += 3) sum++;
        return sum;
    }

    static int failedInitializer(int phase, int rare) {
        return rare == 0 ? 0 : phase % 3 == 0 ? Broken.value : phase % 3 == 1 ? Broken.get() : new Broken().hashCode();
    }

    static int missingClass(int phase, int rare) {
        return rare == 0 ? 0 : phase % 2 == 0 ? Missing.value : VALUES[0] instanceof Missing ? 1 : 2;
    }

    /** All of its phases run inside the initializer of the class that it uses. */
    static int runningInitializer(int phase, int rare) {
        return Slow.calls++ & 1;
    }

    static class Slow {
        static int calls;

        static {
            run("runningInitializer", Flipping::runningInitializer);
        }
    }

    static int phases;

    /** The tests keep it from being compiled, so that each case is compiled by itself. */
    static void run(String name, IntBinaryOperator method) {
        long sum = 0, thrown = 0;
        for (int phase = 0; phase < phases; phase++) {
            for (int i = 0; i < CALLS; i++) {
                try {
                    sum += method.applyAsInt(phase, i / (CALLS - 1));
                } catch (RuntimeException | LinkageError e) {
                    thrown++;
                }
            }
        }
        System.out.println(name + " " + sum + " " + thrown);
    }

    public static void main(String[] arguments) {
        phases = Integer.getInteger("phases");
        run("branch", Flipping::branch);
        run("arm", Flipping::arm);
        run("receiver", Flipping::receiver);
        run("typeTest", Flipping::typeTest);
        run("cast", Flipping::cast);
        run("store", Flipping::store);
        run("nullField", Flipping::nullField);
        run("nullReceiver", Flipping::nullReceiver);
        run("division", Flipping::division);
        run("overflow", Flipping::overflow);
        run("negativeSize", Flipping::negativeSize);
        run("copy", Flipping::copy);
        run("handler", Flipping::handler);
        run("range", Flipping::range);
        run("rangeInLoop", Flipping::rangeInLoop);
        run("earlyExit", Flipping::earlyExit);
        run("wrappingCounter", Flipping::wrappingCounter);
        run("failedInitializer", Flipping::failedInitializer);
        run("missingClass", Flipping::missingClass);
        new Slow();
    }
}
