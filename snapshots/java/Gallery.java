import jdk.internal.misc.Unsafe;

/** One small method for each construct. {@code main} runs them all, and prints what they give. */
public class Gallery {
    static int first;
    static int second;
    static Object kept;

    static class Point {
        int x;
        int y;

        Point(int x, int y) { this.x = x; this.y = y; }
        int x() { return x; }
        int y() { return y; }
    }

    interface Sole { int value(); }
    static class OnlyOne implements Sole { public int value() { return 7; } }

    interface Shape { int corners(); }
    static class Triangle implements Shape { public int corners() { return 3; } }
    static class Square implements Shape { public int corners() { return 4; } }
    static class Circle implements Shape { public int corners() { return 0; } }

    static int opaque(int x) { return x ^ 0x55; }

    static int failsOnSeven(int x) {
        if (x % 8 == 7) throw new IllegalStateException();
        return x;
    }

    static int add(int x, int y) { return x + y; }

    static boolean atMost(int x, int y) { return x <= y; }

    static int addExact(int x, int y) { return Math.addExact(x, y); }

    static int localUsedTwice(int x, int y) {
        int sum = x + y;
        return sum * 2 + sum;
    }

    static int localAcrossCall(int x, int y) {
        int sum = x + y;
        opaque(0);
        return sum * 2 + sum;
    }

    static int staticCall(int x) { return opaque(x); }

    static int instanceCall(Point point) { return point.x(); }

    static int soleImplementor(Sole sole) { return sole.value(); }

    static int manyImplementors(Shape shape) { return shape.corners(); }

    static int ifElse(boolean condition, int x, int y) {
        int result;
        if (condition) {
            first = x;
            result = x;
        } else {
            second = y;
            result = y;
        }
        return result;
    }

    static int rareBranch(int x) {
        if (x < 0) first = opaque(x);
        return x;
    }

    static int intSwitch(int key, int x, int y, int z) {
        int result;
        switch (key) {
            case 0: result = x; break;
            case 1: result = y; break;
            default: result = z; break;
        }
        return result;
    }

    static int stringSwitch(String key) {
        switch (key) {
            case "left": return 1;
            case "right": return 2;
            default: return 0;
        }
    }

    static int whileLoop(int count) {
        int n = count;
        while (n > 0) {
            first = n;
            n--;
        }
        return count;
    }

    static int forLoop(int count) {
        for (int n = count; n > 0; n--) first = n;
        return count;
    }

    static int nestedLoops(int count) {
        outer:
        for (int a = count; a > 0; a--) {
            for (int b = count; b > 0; b--) {
                if (a == b + 3) break;
                if (a == b * 7) break outer;
                first = b;
            }
        }
        return first;
    }

    static Point newObject(int x, int y) { return new Point(x, y); }

    static int[] arrayLiteral(int x, int y) { return new int[] {x, y}; }

    static int copyField(Point point) { return point.y = point.x; }

    static int copyElement(int[] array, int from, int to) { return array[to] = array[from]; }

    static int copyUnsafe(Unsafe unsafe, Object object, long from, long to) {
        int value = unsafe.getInt(object, from);
        unsafe.putInt(object, to, value);
        return value;
    }

    static int repeatedChecks(Object object, int[] array, int index) {
        if (!(object instanceof Point)) return 0;
        first = ((Point) object).x;
        second = array[index];
        return ((Point) object).x + array[index];
    }

    static int countedLoop(int[] array) {
        int sum = 0;
        for (int index = 0; index < array.length; index++) sum += array[index];
        return sum;
    }

    static boolean isSole(Object object) { return object instanceof Sole; }

    static boolean isShape(Object object) { return object instanceof Shape; }

    static int knownBits(int x) {
        int masked = x & 0x1234;
        return masked > 5000 ? opaque(x) : masked;
    }

    static void rethrow(RuntimeException exception) { throw exception; }

    static int callInTry(int x) {
        try {
            return failsOnSeven(x);
        } catch (IllegalStateException exception) {
            return -1;
        }
    }

    static int locked(Object lock, int x) {
        synchronized (lock) {
            first = x;
        }
        return x;
    }

    static int adjacentLocks(Object lock, int x) {
        synchronized (lock) {
            first = x;
        }
        synchronized (lock) {
            second = x;
        }
        return x;
    }

    static int nestedLocks(Object lock, int x) {
        synchronized (lock) {
            first = x;
            synchronized (lock) {
                second = x;
            }
        }
        return x;
    }

    static int localLock(int x) {
        synchronized (new Object()) {
            first = x;
        }
        return x;
    }

    static int localArray(int x) {
        int[] array = {x, 7};
        return array[0];
    }

    static void escapingArray(int x, int y) {
        int[] array = {x, y};
        kept = array;
    }

    static int arrayOnOneBranch(int x, boolean keeps) {
        int[] array = {x, 7};
        if (!keeps) return array[0];
        kept = array;
        return 0;
    }

    static int readAfterMerge(int x, boolean keeps) {
        Point point = new Point(x, 7);
        if (keeps) kept = point;
        return point.x + point.y;
    }

    static int objectInState(int x, int y) {
        Point point = new Point(x, y);
        return point.x / y + point.x;
    }

    static int pointsInLoop(int count) {
        Point point = new Point(0, 1);
        for (int n = count; n > 0; n--) point = new Point(point.y, point.x + point.y);
        return point.x;
    }

    static class Signal extends RuntimeException {
        Signal() { super(null, null, false, false); }
    }

    static int caughtAtOnce(int x) {
        Signal signal = SIGNAL;
        if (signal == null) return 0;
        try {
            throw signal;
        } catch (Signal caught) {
            return x;
        }
    }

    static int sumTo(int[] array, int count) {
        int sum = 0;
        for (int index = 0; index < count; index++) sum += array[index];
        return sum;
    }

    static int getters(Point point) { return point.x() + point.y(); }

    static int constantCondition(int x) {
        int five = 5, six = 6;
        if (five == six + 3) first = opaque(x);
        return x;
    }

    public static void main(String[] arguments) {
        Shape[] shapes = {new Triangle(), new Square(), new Circle()};
        Object[] objects = {new OnlyOne(), new Square(), new Point(1, 2), "text", null};
        String[] keys = {"left", "right", "other"};
        long base = Unsafe.ARRAY_INT_BASE_OFFSET, hash = 0;
        for (int i = 0; i < 40_000; i++) {
            // The branch that was never taken is taken half-way.
            int rare = i == 20_000 ? -i : i;
            int[] pair = arrayLiteral(i, -i);
            Point point = newObject(i, 3);
            Object object = objects[i % 5];
            escapingArray(i, 4);
            int[] results = {
                add(i, 9), atMost(i % 7, 3) ? 1 : 0, addExact(i, i), localUsedTwice(i, 1), localAcrossCall(i, 2),
                staticCall(i), instanceCall(point), soleImplementor((Sole) objects[0]), manyImplementors(shapes[i % 3]),
                ifElse(i % 3 == 0, i, -i), rareBranch(rare), intSwitch(i % 4, 5, 6, 7), stringSwitch(keys[i % 3]),
                whileLoop(i % 5), forLoop(i % 5), nestedLoops(i % 9), getters(point), copyField(point),
                repeatedChecks(object, pair, i % 2), countedLoop(pair), copyElement(pair, i % 2, 1),
                copyUnsafe(Unsafe.getUnsafe(), pair, base, base + 4), isSole(object) ? 1 : 0, isShape(object) ? 1 : 0,
                knownBits(i), callInTry(i), locked(point, i), constantCondition(i), first, second,
                adjacentLocks(point, i), nestedLocks(point, i), localLock(i), localArray(i), keptElement(),
                arrayOnOneBranch(i, i % 3 == 0), keptElement(), readAfterMerge(i, i % 50 == 0), keptElement(),
                objectInState(i, 3), pointsInLoop(i % 9), caughtAtOnce(i), sumTo(pair, i % 3),
            };
            for (int result : results) hash = hash * 31 + result;
            try {
                rethrow(i % 2 == 0 ? STOCK : null);
            } catch (RuntimeException exception) {
                hash += exception == STOCK ? 1 : 2;
            }
        }
        System.out.println(hash);
    }

    static int keptElement() { return kept instanceof int[] array ? array[0] + array[1] : ((Point) kept).x; }

    static final RuntimeException STOCK = new RuntimeException();
    static final Signal SIGNAL = new Signal();
}
