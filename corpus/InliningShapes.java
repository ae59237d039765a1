import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** Calls whose targets show only after other calls are inlined, or change once the caller is compiled. */
public class InliningShapes {
    interface Shape { int area(); default int twice() { return 2 * area(); } }
    record Square(int side) implements Shape { public int area() { return side * side; } }
    record Line(int length) implements Shape { public int area() { return 0; } public int twice() { return length; } }
    record Ring(int radius) implements Shape { public int area() { return 3 * radius; } }
    record Broken(int size) implements Shape { public int area() { throw new IllegalStateException(); } }
    record Both(Shape a, Shape b) implements Shape { public int area() { return a.area() + b.twice(); } }

    static final Shape[] SHAPES = {new Square(3), new Line(4), new Ring(5), new Both(new Ring(1), new Line(2)), new Broken(0), null};

    static long lateReceivers(int i, int rare) {
        return i + SHAPES[rare].twice() + 100 * SHAPES[(i & 1) + rare].area() + SHAPES[rare / 3 * 5].area();
    }

    static long manyReceivers(int i, int rare) {
        try {
            return SHAPES[i % 16 < 12 ? 0 : i % 4 + rare].twice();
        } catch (IllegalStateException e) {
            return -i;
        }
    }

    static int areaOf(Shape shape) { return shape.area(); }

    /** The shared callee's profile holds every receiver, and each call site knows better. */
    static long pollutedProfile(int i, int rare) {
        Shape merged = rare == 1 ? new Line(i) : (i & 1) == 0 ? new Square(i) : new Ring(i);
        return mix(areaOf(new Square(i)) + areaOf(new Ring(i)), areaOf(merged)) + areaOf(SHAPES[(i & 3) + rare / 2]);
    }

    abstract static class Account { int fee() { return 1; } abstract int rate(); }
    static class Plain extends Account { int rate() { return 2; } }
    static class Extra1 extends Plain { }
    static class Extra2 extends Account { int rate() { return 5; } }
    static class Extra3 extends Plain { int fee() { return super.fee() + 7; } }

    static Account account = new Plain();

    static long lateSubclasses(int i, int rare) throws Exception {
        if (rare != 0 && i == 1000 + rare) {
            account = (Account) Class.forName("InliningShapes$Extra" + rare).getDeclaredConstructor().newInstance();
        }
        return account.fee() + i * account.rate();
    }

    static IntUnaryOperator adder(int amount) { return v -> v + amount; }

    static long composedLambdas(int i, int rare) {
        IntUnaryOperator last = rare == 1 ? Math::negateExact : v -> v / (rare - 2);
        Function<Integer, Function<Integer, Long>> curried = a -> b -> (long) a * b;
        return adder(i).andThen(adder(3).compose(v -> v * 2)).andThen(last).applyAsInt(5) + curried.apply(i).apply(rare);
    }

    static long streams(int i, int rare) {
        if (i % 8 != 0 && rare == 0) return Optional.of(i).filter(v -> v % 3 != 0).map(Square::new).map(Shape::area).orElse(-1);
        long sum = IntStream.range(0, 3).map(v -> v * i / (v + 1 - rare / 3)).filter(v -> v % 2 == rare % 2).sum();
        return sum + List.of(SHAPES[0], SHAPES[rare]).stream().mapToInt(Shape::twice).max().orElseThrow();
    }

    static class Counter { int count; volatile long total; Object owner; }

    static int divide(int a, int b) { return a / b; }
    static boolean isOdd(int a) { return (a & 1) != 0; }

    static final MethodHandle DIVIDE, AREA, GUARDED, CAUGHT;
    static final VarHandle COUNT, TOTAL, OWNER;
    static final VarHandle ELEMENT = MethodHandles.arrayElementVarHandle(int[].class);
    static final VarHandle WORD = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);
    static {
        try {
            MethodHandles.Lookup lookup = MethodHandles.lookup();
            DIVIDE = lookup.findStatic(InliningShapes.class, "divide", MethodType.methodType(int.class, int.class, int.class));
            AREA = lookup.findVirtual(Shape.class, "area", MethodType.methodType(int.class));
            MethodHandle isOdd = lookup.findStatic(InliningShapes.class, "isOdd", MethodType.methodType(boolean.class, int.class));
            GUARDED = MethodHandles.guardWithTest(isOdd, DIVIDE, MethodHandles.permuteArguments(DIVIDE, DIVIDE.type(), 0, 0));
            MethodHandle fallback = MethodHandles.dropArguments(MethodHandles.constant(int.class, -7), 0, ArithmeticException.class);
            CAUGHT = MethodHandles.catchException(DIVIDE, ArithmeticException.class, fallback);
            COUNT = lookup.findVarHandle(Counter.class, "count", int.class);
            TOTAL = lookup.findVarHandle(Counter.class, "total", long.class);
            OWNER = lookup.findVarHandle(Counter.class, "owner", Object.class);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static long methodHandles(int i, int rare) throws Throwable {
        long h = (int) CAUGHT.invokeExact(i, 1 - rare) + (int) AREA.invokeExact(SHAPES[rare]);
        h = mix(h, (int) GUARDED.invokeExact(i + 1, 3 - rare));
        return h + (long) DIVIDE.invoke(rare == 2 ? (Object) "text" : (Object) i, 3);
    }

    static long handleThatChanges(int i, int rare) throws Throwable {
        MethodHandle handle = rare == 0 ? DIVIDE : rare == 1 ? GUARDED : CAUGHT;
        return (int) handle.invokeExact(i + 1, 3 - rare);
    }

    /** Plain reads must see what the handles wrote, though the objects never leave the method. */
    static long varHandles(int i, int rare) {
        Counter counter = new Counter();
        int[] ints = {1, 2, 3};
        byte[] bytes = new byte[6];
        COUNT.set(counter, i);
        boolean swapped = COUNT.compareAndSet(counter, i + (rare & 1), 9) & OWNER.compareAndSet(counter, null, ints);
        long before = (long) TOTAL.getAndAdd(counter, (long) i << 32);
        WORD.set(bytes, 1, i * 0x01020305);
        ELEMENT.setRelease(ints, rare, bytes[2] + bytes[4]);
        long h = mix(mix(counter.count, counter.total + before), ((int[]) counter.owner)[0] + ints[2]);
        return h + (int) WORD.get(bytes, rare) + (swapped ? 1 : 0);
    }

    static long concatenation(int i, int rare) {
        char letter = (char) ('a' + rare * 200);
        Object detail = rare == 2 ? null : rare == 3 ? SHAPES[0] : "plain";
        return ("#" + i + letter + (i % 3 == 0) + detail + (-1L << i)).hashCode();
    }

    static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
    static boolean even(int n) { return n == 0 || odd(n - 1); }
    static boolean odd(int n) { return n != 0 && even(n - 1); }

    static long recursion(int i, int rare) {
        return mix(fibonacci(4), fibonacci((i & 3) + 2 * rare)) + (even((i & 7) + 40 * rare) ? 1 : 0);
    }

    static int unwound;

    static synchronized int descend(int depth, int divisor) {
        try {
            return depth == 0 ? 100 / divisor : descend(depth - 1, divisor) + depth;
        } catch (ArithmeticException e) {
            if (depth < 2) throw e;
            return -depth;
        } finally {
            unwound = unwound * 3 + depth;
        }
    }

    static long throwThroughInlinedFrames(int i, int rare) {
        unwound = 0;
        try {
            return mix(descend(i % 4, 1 - (rare & 1)), unwound);
        } catch (ArithmeticException e) {
            return Thread.holdsLock(InliningShapes.class) ? 0 : unwound;
        }
    }

    static class Lazy { static int value = unwound = 41; static int get() { return value++; } }

    /** The callee's class is initialized by the first call, and not by the compiler. */
    static long lateInitialization(int i, int rare) {
        unwound = i;
        return (rare == 2 ? Lazy.get() : 0) + unwound;
    }

    public static void main(String[] args) {
        run("lateReceivers", InliningShapes::lateReceivers);
        run("manyReceivers", InliningShapes::manyReceivers);
        run("pollutedProfile", InliningShapes::pollutedProfile);
        run("lateSubclasses", InliningShapes::lateSubclasses);
        run("composedLambdas", InliningShapes::composedLambdas);
        run("streams", InliningShapes::streams);
        run("methodHandles", InliningShapes::methodHandles);
        run("handleThatChanges", InliningShapes::handleThatChanges);
        run("varHandles", InliningShapes::varHandles);
        run("concatenation", InliningShapes::concatenation);
        run("recursion", InliningShapes::recursion);
        run("throwThroughInlinedFrames", InliningShapes::throwThroughInlinedFrames);
        run("lateInitialization", InliningShapes::lateInitialization);
    }

    /** A case sees rare == 0 while it warms up, and each of 1 to 3 only after it has been compiled. */
    interface Case { long apply(int i, int rare) throws Throwable; }

    /** Each round opens with a new rare kind, which deoptimizes, and blends it in until the case is compiled again. */
    static void run(String name, Case c) {
        StringBuilder line = new StringBuilder(name);
        for (int round = 0; round <= 3; round++) {
            long h = call(c, 1000 + round, round);
            for (int i = 0; i < 8_000; i++) h = mix(h, call(c, i, i % 23 == 0 ? i % (round + 1) : 0));
            line.append(' ').append(Long.toHexString(h));
        }
        System.out.println(line);
    }

    static long call(Case c, int i, int rare) {
        try { return c.apply(i, rare); } catch (Throwable t) { return t.getClass().getName().hashCode(); }
    }

    static long mix(long h, long v) { h = (h * 31 + v + 1) * 0x9e3779b97f4a7c15L; return h ^ h >>> 29; }
}
