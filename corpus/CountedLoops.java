import java.util.Arrays;

/** Loops at the edges of what hoisting, peeling, unswitching and unrolling may assume. */
public class CountedLoops {
    static final int MAX = Integer.MAX_VALUE, MIN = Integer.MIN_VALUE;

    static class Cell { int value; boolean flag; volatile int limit; }

    static int progress;

    static int[] numbers(int length) {
        int[] a = new int[length];
        for (int k = 0; k < length; k++) a[k] = k * k + 1;
        return a;
    }

    static long everyComparison(int i, int rare) {
        int n = i % 11 - 5 * rare;
        long h = 0;
        for (int k = 0; k < n; k++) h = h * 3 + k;
        for (int k = 0; k <= n; k += 2) h = h * 5 + k;
        for (int k = n; k > 0; k -= 3) h = h * 7 + k;
        for (int k = n; k >= 0; k--) h = h * 9 + k;
        for (int k = -15; k != n; k++) h += k;
        for (int k = n; Integer.compareUnsigned(k, 12) < 0; k++) h = h * 11 + k;
        return h;
    }

    /** Every remainder of every unrolling factor, with the counter's last value. */
    static long tripCounts(int i, int rare) {
        int n = i % 19 + 16 * rare, k, sum = 0, previous = -1, other = i;
        for (k = rare; k < n; k += 3) { int old = sum; sum = previous + k; previous = old; other -= 7; }
        int j = 0;
        do sum = sum * 3 + j; while (++j < n - 9);
        return mix(mix(k, j), mix(sum, previous)) + other;
    }

    static long constantBounds(int i, int rare) {
        int[] a = new int[4];
        long h = i;
        for (int k = 0; k < 0; k++) h = -1;
        for (int k = 5; k <= 5; k++) h += k;
        for (int k = 3; k >= 0; k--) a[k] = i / (k + 1 - rare);
        for (int k = MAX - 3; k > 0; k++) h = h * 3 + k;
        for (byte k = 120; k > 0; k += 3) h = h * 5 + k;
        for (char k = 2; k < 10; k--) h = h * 7 + k;
        return mix(h, Arrays.hashCode(a));
    }

    static long nearOverflow(int i, int rare) {
        int up = MAX - 3 + rare, down = MIN + 3 - rare, fuel = 30;
        long h = 0;
        for (int k = up - (i & 7); k < up && --fuel > 0; k += 3) h = h * 3 + k;
        fuel = 12;
        for (int k = up - (i & 7); k <= up; k++) { h = h * 5 + k; if (--fuel == 0) break; }
        fuel = 12;
        for (int k = down + (i & 7); k >= down; k -= 2) { h = h * 7 + k; if (--fuel == 0) break; }
        return h;
    }

    /** The distance between the bounds does not fit their type. */
    static long vastStrides(int i, int rare) {
        long h = 0;
        for (int k = MIN + i; k < MAX - (1 << 29) - rare; k += 1 << 29) h = h * 3 + k;
        for (long k = Long.MAX_VALUE - i; k > Long.MIN_VALUE + (1L << 61) + rare; k -= 1L << 61) h = h * 5 + k;
        for (int k = i; k >= 0; k += MIN) h++;
        return h;
    }

    static long longCounters(int i, int rare) {
        int[] a = numbers(8);
        long h = 0, base = (long) rare << 32, end = Long.MAX_VALUE - 3 + rare;
        for (long k = base; k < base + (i & 7); k++) h = h * 3 + a[(int) k];
        for (long k = MAX - 2L; k < MAX + (i & 3L); k++) h = h * 5 + (int) k;
        for (long k = end - 4; k <= end; k++) { if (k < 0) return ~h; h = h * 7 + k; }
        return h;
    }

    /** The stores before the one that fails are done, and none after it. */
    static long failsMidway(int i, int rare) {
        int[] a = new int[16], b = numbers(16 - 3 * (rare & 1));
        int k = 0, n = 9 + (i & 7) + 4 * (rare & 2);
        try {
            for (; k < n; k++) { progress = k; a[k] = i; a[k] += b[k]; }
        } catch (ArrayIndexOutOfBoundsException e) {
            k += 100;
        }
        return mix(mix(k, progress), Arrays.hashCode(a));
    }

    static long scaledIndexes(int i, int rare) {
        int[] a = new int[20];
        int n = 3 + (i & 3), offset = 4 + (rare & 1) * 6, top = 19 - (rare & 2) * 6;
        try {
            for (int k = 0; k < n; k++) { a[3 * k + offset] += k + 1; a[top - 2 * k] -= i; }
            for (int k = n; k > 0; k--) a[k - 1 - rare]++;
        } catch (ArrayIndexOutOfBoundsException e) {
            a[0] ^= 64;
        }
        return Arrays.hashCode(a);
    }

    /** The first and last indexes are in range, but one between them is not. */
    static long indexOverflows(int i, int rare) {
        int[] a = numbers(8);
        int last = rare * 2 & 4, scale = 1 + (rare & 1) * (1 << 30);
        progress = 0;
        try {
            for (int k = 0; k <= 4; k++) progress += a[k * scale];
            for (int k = 0; k <= last; k++) progress += a[k * (1 << 30) + (i & 7)];
        } catch (ArrayIndexOutOfBoundsException e) {
            return ~progress;
        }
        return progress;
    }

    /** Checks that would fail are never reached. */
    static long unreachedChecks(int i, int rare) {
        int[] a = numbers(6);
        long h = 0;
        for (int k = 0; k < 6 + 4 * rare; k++) if (k < a.length) h += a[k];
        for (int k = 0; k < 6 + 4 * rare; k++) { h = h * 3 + a[k]; if (k == 2 + (i & 3)) break; }
        return h;
    }

    static final int[][] ARRAYS = {numbers(8), null, numbers(8), numbers(0)};
    static final Object[] OBJECTS = {new Cell(), null, "text", 1};

    static long zeroTrips(int i, int rare) {
        return sumOf(ARRAYS[rare], OBJECTS[rare], rare - 2, (i & 7) >> 3 * rare);
    }

    static long failsOnFirstTrip(int i, int rare) {
        progress = 0;
        try {
            return sumOf(ARRAYS[rare], OBJECTS[rare & 2], 1, 1 + (i & 7));
        } catch (RuntimeException e) {
            return mix(progress, e.getClass().getName().hashCode());
        }
    }

    static long sumOf(int[] a, Object cell, int divisor, int n) {
        long sum = 0;
        for (int k = 0; k < n; k++) {
            progress++;
            sum += a[k] + a[2];
            progress += 10;
            sum += ((Cell) cell).value + 1000 / divisor;
        }
        return sum;
    }

    static long aliasedInvariants(int i, int rare) {
        int[] a = numbers(8), b = new int[][] {new int[8], a}[rare & 1];
        Cell cell = new Cell(), other = new Cell[] {new Cell(), cell}[rare >> 1];
        long h = 0;
        for (int k = 0; k < 8; k++) { h = h * 3 + a[3] + cell.value; b[k] = i + k; other.value += k; }
        return h;
    }

    static long changingBounds(int i, int rare) {
        int[] a = numbers(8);
        Cell cell = new Cell();
        long h = 0;
        cell.limit = 6;
        for (int k = 0; k < a.length; k++) { if (k == 3 && rare == 1) a = numbers(2); h = h * 3 + a[k]; }
        for (int k = 0; k < cell.limit; k++) { h += k; cell.limit -= rare & 2; }
        for (int k = 0; k < 8; k++) { h = h * 5 + k; if (rare == 3) k += i & 3; }
        return h;
    }

    static long invariantConditions(int i, int rare) {
        int[] a = (i & 1) == 0 ? null : numbers(9);
        Cell cell = new Cell();
        long h = 0;
        for (int k = 0; k < 9; k++) {
            if (a != null) h += a[k]; else h ^= k;
            switch (i % 3 + rare) { case 0 -> h *= 3; case 1 -> h -= k; case 2 -> h <<= 1; default -> cell.flag = k > 3; }
            if (cell.flag) h = ~h;
        }
        return h;
    }

    static long manyExits(int i, int rare) {
        int row = 0, column = 0;
        long h = 0;
        rows:
        for (; row < 5; row++) {
            for (column = row; column < 6; column++) {
                try {
                    if (column == (i & 7)) continue rows;
                    if (row * column == 12 + (i & 8)) break rows;
                    if (rare == 1 && column == 4) return mix(h, row);
                    h = h * 3 + 60 / (rare * 2 - column - 7 * (1 - Math.min(rare, 1)));
                } finally {
                    progress = row * 8 + column;
                }
            }
        }
        return mix(mix(h, progress), row * 8 + column);
    }

    static long raggedRows(int i, int rare) {
        int[][] rows = {new int[4], new int[4 - (rare & 1)], rare == 2 ? null : new int[4]};
        int failures = 0;
        for (int r = 0; r < rows.length; r++) {
            try {
                for (int c = 0; c < 4; c++) rows[r][c] = i + r * c + (r > 0 ? rows[r - 1][c] : 0);
            } catch (RuntimeException e) {
                failures++;
            }
        }
        return mix(Arrays.deepHashCode(rows), failures);
    }

    /** Unrolling may not reorder a floating-point sum, nor copy ahead of an overlapping store. */
    static long orderMatters(int i, int rare) {
        int[] a = numbers(14);
        float sum = 1e8f;
        for (int k = 0; k < 10; k++) { a[k + rare] = a[k] + i; sum += a[k] * 0.37f; }
        return mix(Arrays.hashCode(a), Float.floatToIntBits(sum));
    }

    public static void main(String[] args) {
        run("everyComparison", CountedLoops::everyComparison);
        run("tripCounts", CountedLoops::tripCounts);
        run("constantBounds", CountedLoops::constantBounds);
        run("nearOverflow", CountedLoops::nearOverflow);
        run("vastStrides", CountedLoops::vastStrides);
        run("longCounters", CountedLoops::longCounters);
        run("failsMidway", CountedLoops::failsMidway);
        run("scaledIndexes", CountedLoops::scaledIndexes);
        run("indexOverflows", CountedLoops::indexOverflows);
        run("unreachedChecks", CountedLoops::unreachedChecks);
        run("zeroTrips", CountedLoops::zeroTrips);
        run("failsOnFirstTrip", CountedLoops::failsOnFirstTrip);
        run("aliasedInvariants", CountedLoops::aliasedInvariants);
        run("changingBounds", CountedLoops::changingBounds);
        run("invariantConditions", CountedLoops::invariantConditions);
        run("manyExits", CountedLoops::manyExits);
        run("raggedRows", CountedLoops::raggedRows);
        run("orderMatters", CountedLoops::orderMatters);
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
