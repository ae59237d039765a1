import java.util.Objects;

/** Each construct in a small method, most with a caller that inlines it. */
class Sample {
    interface Shape { int area(); default long twice() { return 2L * area(); } }
    abstract static class Base implements Shape { int side; abstract Base grown(int by); }
    static final class Square extends Base {
        Square(int side) { this.side = side; }
        public int area() { return side * side; }
        Base grown(int by) { return new Square(side + by); }
    }
    record Pair(long left, Object right) {}

    static int[] table;
    long total;
    volatile double ratio;
    boolean flag;
    Object next;

    static long shapes(Shape shape, Base base, int n) {
        return shape.area() + shape.twice() + base.grown(n).area() + new Square(n).grown(2).twice();
    }

    static int dense(int x) { switch (x) { case 1: x++; case 2: return x; case 3: x = -x; break; case 4: x *= 3; } return x + 1; }
    static int sparse(int x) { return switch (x) { case -100 -> 1; case 7 -> x / 2; case 90000 -> x << 3; default -> 0; }; }
    static int named(String s) { return switch (s) { case "a" -> 1; case "bc" -> 2; default -> 3; }; }
    static int switches(int x) { return dense(x) + sparse(dense(2)) + named("a"); }

    synchronized void add(long step) { total += step; }
    void locked(Object lock, long step) { synchronized (lock) { synchronized (this) { add(step); } } }
    static long localLocks(int n) { Sample s = new Sample(); for (int i = 0; i < n; i++) s.locked(s, i); return s.total; }

    static int checked(int x) { if (x < 0) throw new IllegalStateException(); return x; }
    int guarded(int x) {
        try { return checked(x) / table[x]; }
        catch (IllegalStateException | ArithmeticException e) { next = e; return -1; }
        finally { flag = !flag; }
    }
    int retries(int x) { while (true) try { return guarded(x) + checked(x); } catch (RuntimeException e) { x += 1000; } }

    static long[][] grid(int n) { long[][][] all = new long[n][2][]; return all[0]; }
    static int arrays(int n, byte[] bytes, Object[] objects) {
        int[] small = {n, 2, 3};
        boolean[] flags = new boolean[2];
        Object[] pair = {objects, small};
        flags[1] = n > 0;
        bytes[n] = (byte) small[1];
        objects[0] = pair[n & 1];
        return grid(n).length + small[0] + (flags[1] ? pair.length : bytes.length);
    }

    static long sum(int[] values, char[] text) {
        long sum = 0;
        for (int i = 0; i < values.length; i++) for (int j = 0; j < 3; j++) sum += values[i] * text[j];
        return sum;
    }
    static long pairs(int n, Object o) {
        Pair pair = new Pair(0, o);
        for (int i = 0; i < n; i++) pair = o instanceof Shape s ? new Pair(s.area(), pair) : new Pair(pair.left + i, o);
        return pair.left() + sum(table, null);
    }

    static int boxes(int x, Object o) { Integer a = x; Long b = (long) x; return a + b.intValue() + (Integer) o; }
    double numbers(float f, double d, long l) { return ratio = f < d ? Math.abs(d % f) + Math.min(l, 5L) : (short) (total++ >>> 3); }
    static Object intrinsics(Object o, int i) {
        Objects.checkIndex(i, Math.addExact(i, Integer.bitCount(i)));
        return o.getClass() == Square.class ? Base.class.cast(o) : String.class.isInstance(o) ? table.clone() : "n" + i;
    }
}
