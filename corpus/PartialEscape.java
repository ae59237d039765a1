import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import java.util.Arrays;

/** Frames that deoptimize while their objects, boxes and locks exist only in the compiler's mind. */
public class PartialEscape {
    static class Node {
        int value;
        Node next;
        Node(int value) { this.value = value; }
        synchronized int add(int amount, boolean probe) { return (value += amount) + (probe ? held(this) : 0); }
    }

    static class Narrow { boolean z; byte b; char c; short s; }

    static final class Wide extends Narrow {
        final int i; long j; float f; volatile double d; Object o;
        Wide(int i) { this.i = i; }
    }

    record Pair(Node left, Node right) {}

    static Object published;

    static long fieldsOfEveryType(int i, int rare) {
        Wide w = new Wide(~i);
        w.z = (i & 1) == 0; w.b = (byte) (i * 37); w.c = (char) -i;
        if (rare == 1) return describe(w);
        w.s = (short) (i * 771); w.j = Long.MIN_VALUE + i; w.f = -0f * i; w.o = w;
        if (rare == 2) return describe(w);
        w.d = i / 7.0; w.b += 200; w.c >>= 1;
        return rare == 3 ? describe(w) : w.b + w.c + w.s + w.j;
    }

    static long describe(Wide w) {
        long narrow = mix(mix(bit(w.z), w.b), mix(w.c, w.s)), wide = mix(mix(w.i, w.j), Float.floatToIntBits(w.f));
        return mix(mix(narrow, wide), Double.doubleToLongBits(w.d)) + bit(w.o == w);
    }

    static long elementsOfEveryType(int i, int rare) {
        boolean[] z = {i > 5, false, true};
        byte[] b = {(byte) i, -1, 0, (byte) (i >> 3), 5, 6, 7, 8, (byte) ~i};
        char[] c = {(char) -i, 0};
        short[] s = {0, (short) (i * 771), -1};
        int[] n = {i, -i, 0};
        long[] j = {0, (long) i << 33};
        float[] f = {i / 3f, -0f, 0};
        double[] d = {Double.NaN, i / 7.0};
        Object[] all = {z, b, c, s, n, j, f, d, null};
        if (rare == 1) return Arrays.deepHashCode(all);
        b[2] = (byte) (c[0] + s[1]); n[2] = b[2]; f[2] = j[1];
        if (rare == 2) return Arrays.deepHashCode(all);
        return b[rare * 3] + n[2] + (long) d[1];
    }

    static long failingArrays(int i, int rare) {
        Node node = new Node(i);
        Object[] nodes = new Node[2];
        try {
            nodes[0] = node;
            node.value++;
            nodes[rare == 1 ? 2 : 1] = rare == 2 ? "text" : node;
            node.value += new int[2 - rare].length;
        } catch (RuntimeException e) {
            node.value += e.getClass().getName().length();
        }
        return mix(node.value, bit(nodes[0] == node) + 2 * bit(nodes[1] == null));
    }

    static long cycles(int i, int rare) {
        Node a = new Node(i), b = new Node(2), self = new Node(3);
        Object[] holder = {null, a};
        a.next = b; b.next = a; self.next = self; holder[0] = holder;
        if (rare == 1) published = b;
        if (rare == 2) published = holder;
        if (rare == 3) b.next = self;
        a.next.next.value += 5;
        long seen = rare == 1 ? ((Node) published).next.value : rare == 2 ? bit(((Object[]) published)[0] == holder) : 0;
        return mix(mix(a.value, self.next.next.value), seen);
    }

    static long aliasesAtMerges(int i, int rare) {
        Node a = new Node(i), b = i % 3 == 0 ? a : new Node(i);
        Pair pair = (i & 1) == 0 ? new Pair(a, b) : new Pair(b, new Node(7));
        if (rare == 1) published = pair.right();
        pair.left().value += 10;
        if (rare == 2) published = pair;
        b.value *= 3;
        return mix(mix(a.value, pair.right().value), bit(a == b) + 2 * bit(pair.left() == pair.right()));
    }

    static long swappedInLoop(int i, int rare) {
        Node a = new Node(i), b = new Node(1), first = a;
        for (int k = 0; k < (i & 3) + 2; k++) {
            Node old = a;
            a = k == 2 ? new Node(b.value) : b;
            b = old;
            b.value += k;
            if (k + 1 == rare) published = b;
        }
        return mix(mix(a.value, b.value), first.value) + bit(first == a) + 2 * bit(published == b);
    }

    /** Every iteration has its own object, though one allocation makes them all. */
    static long chainInLoop(int i, int rare) {
        Node last = null;
        for (int k = 0; k < 3; k++) {
            Node node = new Node(i + k);
            if (rare > k) node.next = last;
            last = node;
            if (rare == 3) node.next = node.next == null ? null : node.next.next;
        }
        return last.value + (last.next == null ? 0 : mix(last.next.value, bit(last.next == last)));
    }

    static long cachedBoxes(int i, int rare) {
        int small = (byte) i;
        Integer n = small; Long j = (long) small; Short s = (short) small; Byte b = (byte) small;
        Character c = (char) (i & 127); Boolean z = small > 0;
        Object[] holder = {n, j};
        if (rare == 1) return bit(holder[0] == Integer.valueOf(small)) + 2 * bit(holder[1] == Long.valueOf(small));
        if (rare == 2) return bit(s == Short.valueOf((short) small)) + 2 * bit(b == Byte.valueOf((byte) small));
        if (rare == 3) return bit(c == Character.valueOf((char) (i & 127))) + 2 * bit(z == Boolean.valueOf(small > 0));
        return n + j + s + b + c + bit(z);
    }

    static long boxesInLoop(int i, int rare) {
        Long sum = (long) i << 30;
        Double half = 0.5;
        Integer count = 125;
        for (int k = 0; k < 5; k++) {
            sum += count++;
            half /= 2;
            if (k == 1 && rare == 1) sum += bit(count == Integer.valueOf(127));
            if (k == 3 && rare == 2) published = half;
            if (k == 3 && rare == 3) count = null;
        }
        return mix(sum, half.hashCode()) + (rare == 2 ? published.hashCode() : count);
    }

    static long nestedLocks(int i, int rare) {
        Node outer = new Node(i), inner = new Node(1);
        long h = 0;
        synchronized (outer) {
            synchronized (PartialEscape.class) {
                synchronized (inner) {
                    h += outer.add(2, rare == 1);
                    if (rare == 2) { published = inner; h += held(inner) + 2 * held(outer); }
                }
                if (rare == 3) h += held(inner) + 2 * held(outer) + 4 * held(PartialEscape.class);
            }
            if (rare != 0) h = mix(h, held(outer) + 2 * held(inner) + 4 * held(PartialEscape.class));
        }
        return rare != 0 ? mix(h, held(outer)) : h;
    }

    /** The outer lock's object escapes while an inner lock is held, on a path that is hot. */
    static long escapeUnderLocks(int i, int rare) {
        Node outer = new Node(i), inner = new Node(1);
        long h = 0;
        synchronized (outer) {
            synchronized (inner) {
                if ((i & 3) == 0) published = outer;
                if ((i & 7) == 1) published = inner;
                if (rare == 1) h += held(outer) + 2 * held(inner);
            }
            if (rare == 2) h += held(outer) + 2 * held(inner);
        }
        return mix(h, rare == 3 ? held(outer) + 2 * held(inner) : outer.value);
    }

    static final Node SHARED = new Node(0);

    static long adjacentLocks(int i, int rare) {
        long h;
        synchronized (SHARED) { h = SHARED.value = i; }
        if (rare == 1) h += held(SHARED);
        synchronized (SHARED) { h += SHARED.value / (rare - 2); }
        h += 100 / (rare - 3);
        return h + SHARED.add(1, false) + SHARED.add(2, rare != 0) + (rare != 0 ? 2 * held(SHARED) : 0);
    }

    static long waitAndNotify(int i, int rare) throws InterruptedException {
        Node lock = new Node(i), other = new Node(0);
        try {
            synchronized (lock) {
                lock.value++;
                if (rare == 1) lock.notifyAll();
                if (rare == 2 && i == 1002) lock.wait(1);
                if (rare == 3) other.notify();
                lock.value += rare != 0 ? held(lock) : 5;
            }
            if (rare == 2) lock.wait();
        } catch (IllegalMonitorStateException e) {
            return mix(lock.value, held(lock));
        }
        return lock.value;
    }

    static long inCallersFrames(int i, int rare) {
        Node mine = new Node(i), passed = new Node(1);
        mine.next = passed;
        return mix(mine.value++, middle(new Pair(passed, new Node(2)), rare)) + mine.next.value + mine.value;
    }

    static long middle(Pair pair, int rare) {
        long[] onlyHere = {pair.left().value};
        synchronized (pair) {
            return innermost(pair.left(), rare) + onlyHere[0] + pair.right().value + (rare == 2 ? held(pair) : 0);
        }
    }

    static int innermost(Node node, int rare) {
        if (rare == 1) published = node;
        node.value += 4;
        return node.value / (rare - 3);
    }

    static int choose(int rare) { return rare == 2 ? 20 : 10; }

    /** The object is on the operand stack, and its constructor has not run. */
    static long beforeConstruction(int i, int rare) {
        Pair pair = new Pair(new Node(rare == 1 ? -i : i), new Node(choose(rare) / (rare - 3)));
        return mix(pair.left().value, pair.right().value);
    }

    static class Early { int value() { return 1; } }
    static class Late extends Early { int value() { return 2; } }

    static Early hook = new Early();

    /** Too many targets to inline, so the caller's frame waits for a real call. */
    static final Case[] CALLEES = {
        (i, rare) -> i, (i, rare) -> -i, (i, rare) -> ~i, (i, rare) -> i * 3, (i, rare) -> i * 5, (i, rare) -> i * 7,
        (i, rare) -> i * 9, (i, rare) -> i * 11, (i, rare) -> i * 13, (i, rare) -> i * 15,
        (i, rare) -> { hook = (Early) Class.forName("PartialEscape$Late").getDeclaredConstructor().newInstance(); return 0; },
        (i, rare) -> { retarget(i); System.gc(); return 0; },
    };

    /** Picks one of the ordinary callees without a branch, or the given one as a rare kind first comes. */
    static Case callee(int i, int rare, int special) {
        int isFirst = ((i ^ 1000 + rare) - 1 & -rare) >> 31;
        return CALLEES[i % 10 & ~isFirst | special & isFirst];
    }

    static long classLoadedByCallee(int i, int rare) throws Throwable {
        Node a = new Node(hook.value()), b = new Node(i);
        Integer box = i & 127;
        a.next = b; b.next = a;
        synchronized (a) {
            b.value += callee(i, rare, 10).apply(i, 0);
            a.value += 10 * hook.value();
        }
        return mix(a.next.value, b.next.value) + bit(box == Integer.valueOf(i & 127));
    }

    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 0));
    static final MethodHandle TARGET = SITE.dynamicInvoker();

    static void retarget(int value) { SITE.setTarget(MethodHandles.constant(int.class, value)); }

    /** The callee also collects, which moves the real object that only a virtual one refers to. */
    static long callSiteChangedByCallee(int i, int rare) throws Throwable {
        Wide w = new Wide((int) TARGET.invokeExact());
        double[] values = {i, 0.25};
        w.o = published = new Node(i);
        published = null;
        synchronized (values) { w.j = callee(i, rare, 11).apply(i, 0); }
        return mix(mix(w.i, w.j), ((Node) w.o).value) + (long) (values[0] / values[1]) + (int) TARGET.invokeExact();
    }

    static int held(Object lock) { return bit(Thread.holdsLock(lock)); }

    static int bit(boolean value) { return value ? 1 : 0; }

    public static void main(String[] args) {
        run("fieldsOfEveryType", PartialEscape::fieldsOfEveryType);
        run("elementsOfEveryType", PartialEscape::elementsOfEveryType);
        run("failingArrays", PartialEscape::failingArrays);
        run("cycles", PartialEscape::cycles);
        run("aliasesAtMerges", PartialEscape::aliasesAtMerges);
        run("swappedInLoop", PartialEscape::swappedInLoop);
        run("chainInLoop", PartialEscape::chainInLoop);
        run("cachedBoxes", PartialEscape::cachedBoxes);
        run("boxesInLoop", PartialEscape::boxesInLoop);
        run("nestedLocks", PartialEscape::nestedLocks);
        run("escapeUnderLocks", PartialEscape::escapeUnderLocks);
        run("adjacentLocks", PartialEscape::adjacentLocks);
        run("waitAndNotify", PartialEscape::waitAndNotify);
        run("inCallersFrames", PartialEscape::inCallersFrames);
        run("beforeConstruction", PartialEscape::beforeConstruction);
        run("classLoadedByCallee", PartialEscape::classLoadedByCallee);
        run("callSiteChangedByCallee", PartialEscape::callSiteChangedByCallee);
    }

    /** A case sees rare == 0 while it warms up, and each of 1 to 3 only after it has been compiled. */
    interface Case { long apply(int i, int rare) throws Throwable; }

    /** Each round opens with a new rare kind, which deoptimizes, and blends it in until the case is compiled again. */
    static void run(String name, Case c) {
        StringBuilder line = new StringBuilder(name);
        for (int round = 0; round <= 3; round++) {
            long h = call(c, 1000 + round, round);
            for (int i = 0; i < 12_000; i++) h = mix(h, call(c, i, i % 23 == 0 ? i % (round + 1) : 0));
            line.append(' ').append(Long.toHexString(h));
        }
        System.out.println(line);
    }

    static long call(Case c, int i, int rare) {
        try { return c.apply(i, rare); } catch (Throwable t) { return t.getClass().getName().hashCode(); }
    }

    static long mix(long h, long v) { h = (h * 31 + v + 1) * 0x9e3779b97f4a7c15L; return h ^ h >>> 29; }
}
