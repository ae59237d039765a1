/** What all random tests share: their classes, their global state, and the driver that calls and checks them. */
class Fuzz {
    static class Node implements Cloneable {
        final int id;
        int value;
        long wide;
        Node next;
        Object item;
        Node(int id) { this.id = id; value = id + 1; }
        Node(int id, Node next) { this.id = id; this.next = next; }
        Node(long wide, Object item) { id = 7; this.wide = wide; this.item = item; }
        final Node nextOrSelf() { return next != null ? next : this; }
        final Node link(Node other) { next = other; return this; }
        final Node ring(int id) { next = new Node(id, this); return next; }
        final synchronized int bump() { return value++; }
        final synchronized int bumpWith(Node other) { return bump() + other.bump(); }
        final synchronized int divide(int by) { wide++; return value / by; }
        int weight() { return value; }
        Node copy() { try { return (Node) clone(); } catch (CloneNotSupportedException e) { throw new Error(e); } }
    }

    static final class Kinds extends Node {
        boolean booleanField; byte byteField; char charField; short shortField;
        int intField; long longField; float floatField; double doubleField;
        Kinds(int id) { super(id); }
        Kinds(byte b, char c, short s) { super(b); booleanField = b < 0; byteField = b; charField = c; shortField = s; }
        Kinds(long j, float f, double d) {
            super(1);
            intField = (int) j; longField = j; floatField = f; doubleField = d;
        }
        @Override int weight() { return value + byteField; }
    }

    static final class Signal extends Node {
        volatile int flag;
        volatile long stamp;
        volatile Node peer;
        Signal(int flag) { super(3); this.flag = flag; }
        @Override int weight() { return flag; }
    }

    record Point(int x, double y) { Point plus(Point other) { return new Point(x + other.x, y + other.y); } }
    record Pair(Point point, Node node, Object item) {}

    static final class Thrown extends RuntimeException {
        final Object detail;
        Thrown(Object detail) { super(null, null, false, false); this.detail = detail; }
    }

    interface Op { int apply(int value); }

    interface Shape {
        int area(int scale);
        default Shape grow(int by) { return new Square(area(1) + by); }
    }
    abstract static class Sided implements Shape { int side; Sided(int side) { this.side = side; } }
    static class Square extends Sided {
        Square(int side) { super(side); }
        public int area(int scale) { return side * side + scale; }
    }
    static final class Cube extends Square {
        Cube(int side) { super(side); }
        public int area(int scale) { return super.area(scale) * 6; }
    }
    static final class Spiral extends Sided {
        Spiral(int side) { super(side); }
        public int area(int scale) { return side += scale; }
        public Shape grow(int by) { side ^= by; return this; }
    }
    record Circle(int radius) implements Shape { public int area(int scale) { return radius * 3 - scale; } }
    record Leak(int size) implements Shape { public int area(int scale) { sink = this; return size ^ scale; } }

    static final int ROW = 40;
    static final Node SHARED = new Node(11);
    static final Object[] SINKS = new Object[2];
    static Object sink;
    static Node head;
    static int count;
    static volatile long total;
    static boolean mode, mayCollect;
    static boolean[] booleanTable; static byte[] byteTable; static char[] charTable; static short[] shortTable;
    static int[] intTable; static long[] longTable; static float[] floatTable; static double[] doubleTable;
    static int[][] grid;
    static Node[] nodes;

    // The flags keep methods named opaque... from being inlined.
    static <T> T opaque(T value) { return value; }
    static int opaqueInt(int value) { count++; return value; }
    static int opaqueChange(Node node) { node.wide += 3; SHARED.value++; return node.value ^= 5; }
    static long opaqueDigest(Object value) { seenCount = 0; return digest(value); }
    static void opaqueCollect(int rare) { if (rare != 0 && mayCollect) { mayCollect = false; System.gc(); } }

    /** HotSpot compiles no method that visibly locks one value twice. */
    static <T> T self(T value) { return value; }
    static void require(boolean fails, Object... details) { if (fails) sink = details; }
    static int sum(int... values) { int sum = 0; for (int value : values) sum += value; return sum; }
    static int code(RuntimeException e) { return e.getClass().getName().hashCode(); }

    // These read a value without letting it escape. Arrays have two elements or more.
    static long peek(boolean v) { return v ? 1 : 0; }
    static long peek(long v) { return v; }
    static long peek(double v) { return Double.doubleToLongBits(v); }
    static long peek(Integer v) { return v == null ? -1 : v; }
    static long peek(Long v) { return v == null ? -1 : v; }
    static long peek(Short v) { return v == null ? -1 : v; }
    static long peek(Character v) { return v == null ? -1 : v; }
    static long peek(Double v) { return v == null ? -1 : Double.doubleToLongBits(v); }
    static long peek(Node v) { return v == null ? -1 : v.id + v.value * 31L + v.wide; }
    static long peek(Kinds v) { return peek((Node) v) + narrowFields(v) * 31 + wideFields(v); }
    static long narrowFields(Kinds v) { return peek(v.booleanField) + v.byteField * 3 + v.charField ^ v.shortField; }
    static long wideFields(Kinds v) { return v.intField + v.longField + peek(v.floatField) ^ peek(v.doubleField); }
    static long peek(Signal v) { return v.flag * 31L + v.stamp + v.value; }
    static long peek(Point v) { return v.x + peek(v.y); }
    static long peek(Pair v) { return peek(v.point) * 31 + peek(v.node); }
    static long peek(Shape v) { return v.area(1); }
    static long peek(Op v) { return v.apply(1); }
    static long peek(Object v) { return v instanceof Node node ? node.value : v instanceof Integer i ? i : 2; }
    static long peek(boolean[] v) { return peek(v[0]) * 2 + peek(v[1]); }
    static long peek(byte[] v) { return v[0] * 31 + v[1] + v[v.length - 1]; }
    static long peek(char[] v) { return v[0] * 31 + v[1] + v[v.length - 1]; }
    static long peek(short[] v) { return v[0] * 31 + v[1] + v[v.length - 1]; }
    static long peek(int[] v) { return v[0] * 31L + v[1] + v[v.length - 1]; }
    static long peek(long[] v) { return v[0] * 31 + v[1] + v[v.length - 1]; }
    static long peek(float[] v) { return peek(v[0]) * 31 + peek(v[1]); }
    static long peek(double[] v) { return peek(v[0]) * 31 + peek(v[1]); }
    static long peek(Node[] v) { return peek(v[0]) * 31 + peek(v[1]); }
    static long peek(Object[] v) { return peek(v[0]) * 31 + peek(v[1]); }

    static final Object[] SEEN = new Object[24];
    static int seenCount;

    /** Hashes what a value reaches, with which of its objects are the same and which are locked. */
    static long digest(Object value) {
        if (value == null) return 1;
        if (value instanceof Number || value instanceof Character) return digestBox(value);
        if (value instanceof Op) return 2;
        for (int i = 0; i < seenCount; i++) if (SEEN[i] == value) return 3 + i;
        if (seenCount == SEEN.length) return 0;
        SEEN[seenCount++] = value;
        if (value instanceof Node node) return digestNode(node);
        if (value instanceof Pair pair) return mix(mix(digest(pair.point), digest(pair.node)), digest(pair.item));
        if (value instanceof Point point) return peek(point);
        if (value instanceof Sided sided) return sided.side;
        if (value instanceof Circle circle) return circle.radius;
        if (value instanceof Leak leak) return leak.size;
        return digestArray(value);
    }

    /** Only small boxes have an identity that the language fixes. */
    static long digestBox(Object box) {
        boolean cached = box instanceof Integer i ? i == Integer.valueOf(i.byteValue())
                : box instanceof Long j ? j == Long.valueOf(j.byteValue())
                : box instanceof Short s ? s == Short.valueOf(s.byteValue())
                : box instanceof Character c && c == Character.valueOf((char) (c & 127));
        return box.hashCode() * 2L + peek(cached);
    }

    static long digestNode(Node node) {
        long h = node instanceof Kinds kinds ? peek(kinds)
                : node instanceof Signal signal ? peek(signal) + node.wide + digest(signal.peer) : peek(node);
        return mix(mix(h + peek(Thread.holdsLock(node)), digest(node.next)), digest(node.item));
    }

    static long digestArray(Object array) {
        long h = 5;
        if (array instanceof int[] a) for (int v : a) h = h * 31 + v;
        else if (array instanceof Object[] a) for (Object v : a) h = h * 31 + digest(v);
        else if (array instanceof long[] a) for (long v : a) h = h * 31 + v;
        else if (array instanceof byte[] a) for (byte v : a) h = h * 31 + v;
        else if (array instanceof char[] a) for (char v : a) h = h * 31 + v;
        else if (array instanceof short[] a) for (short v : a) h = h * 31 + v;
        else if (array instanceof boolean[] a) for (boolean v : a) h = h * 31 + peek(v);
        else if (array instanceof float[] a) for (float v : a) h = h * 31 + Float.floatToIntBits(v);
        else if (array instanceof double[] a) for (double v : a) h = mix(h, peek(v));
        return h;
    }

    static long mix(long h, long v) { h = (h * 31 + v + 1) * 0x9e3779b97f4a7c15L; return h ^ h >>> 29; }

    /** While rare is 0, nothing is null, n is 0 to 12 and the arrays have ROW elements. n is never negative. */
    interface Case {
        long test(int rare, int n, int[] xs, int[] ys, int x, int y, long w, double d, Node p, Node q, Shape shape);
    }

    static final int ROUNDS = 5, CALLS = 300;
    static final int[] EDGES = {0, -1, 127, 128, -129, 65535, Integer.MAX_VALUE, Integer.MIN_VALUE, 1 << 30};
    static final double[] ODD_DOUBLES = {Double.NaN, -0.0, Double.NEGATIVE_INFINITY, 1e300, Double.MIN_VALUE};
    static long random;

    static int below(int limit) {
        random = random * 6364136223846793005L + 1442695040888963407L;
        return (int) (random >>> 33) % limit;
    }

    /** Each round is long enough to be compiled in, and opens with a value of rare that the code has not met. */
    static void run(String name, Case test, long seed, int receivers) {
        long h = 0;
        random = seed;
        mayCollect = true;
        for (int round = 0; round < ROUNDS; round++) {
            fillTables();
            for (int i = 0; i < CALLS; i++) {
                int rare = i < 3 ? round : below(10) == 0 ? below(round + 1) : 0;
                h = mix(h, opaqueCall(test, rare, receivers));
                if (i < 3 || i % 100 == 99) h = mix(h, digestTables());
            }
        }
        System.out.println(name.concat(" ").concat(Long.toHexString(h)));
    }

    static long opaqueCall(Case test, int rare, int receivers) {
        resetGlobals();
        int[] xs = row(rare), ys = surprise(rare) ? null : below(4) == 0 ? xs : row(rare);
        int n = ys == null && below(2) == 0 ? 0 : below(surprise(rare) ? 17 : 13);
        int x = surprise(rare) ? EDGES[below(EDGES.length)] : below(400) - 200, y = below(1 << 30) * 5;
        long w = surprise(rare) ? Long.MAX_VALUE + below(2) : random >> below(64);
        double d = surprise(rare) ? ODD_DOUBLES[below(ODD_DOUBLES.length)] : below(1000) / 8.0 - 30;
        Node p = surprise(rare) ? new Kinds(x) : new Node(x, head);
        Node q = surprise(rare) ? null : below(4) == 0 ? p : new Node(y);
        Shape shape = shape(below(surprise(rare) ? 5 : receivers), below(50));
        long h;
        try {
            h = test.test(rare, n, xs, ys, x, y, w, d, p, q, shape);
        } catch (RuntimeException e) {
            h = code(e) + (e instanceof Thrown thrown ? opaqueDigest(thrown.detail) : 0);
        }
        h = mix(mix(h, count), total) + opaqueDigest(new Object[] {sink, SINKS[0], SINKS[1], p, q, head, SHARED});
        return rare != 0 || below(8) == 0 ? mix(mix(h, digestArray(xs)), digestArray(ys)) : h;
    }

    static boolean surprise(int rare) { return rare != 0 && below(8) == 0; }

    static int[] row(int rare) {
        return java.util.Arrays.copyOf(intTable, rare != 0 && below(3) == 0 ? below(below(ROW) + 1) : ROW);
    }

    static Shape shape(int kind, int size) {
        return switch (kind) {
            case 0 -> new Square(size);
            case 1 -> new Circle(size);
            case 2 -> new Spiral(size);
            case 3 -> new Cube(size);
            default -> new Leak(size);
        };
    }

    static void resetGlobals() {
        sink = SINKS[0] = SINKS[1] = SHARED.item = SHARED.next = null;
        head = new Node(count = SHARED.value = below(100));
        total = SHARED.wide = 0;
        mode = below(2) == 0;
    }

    static void fillTables() {
        booleanTable = new boolean[ROW]; byteTable = new byte[ROW]; charTable = new char[ROW];
        shortTable = new short[ROW]; intTable = new int[ROW]; longTable = new long[ROW];
        floatTable = new float[ROW]; doubleTable = new double[ROW];
        grid = new int[13][];
        nodes = new Node[ROW];
        for (int i = 0; i < ROW; i++) {
            int v = below(2000) - 1000;
            booleanTable[i] = v > 0; byteTable[i] = (byte) v; charTable[i] = (char) v; shortTable[i] = (short) (v * 77);
            intTable[i] = v; longTable[i] = random; floatTable[i] = v / 4f; doubleTable[i] = v / 3.0;
            nodes[i] = i % 8 == 7 ? nodes[i - 1] : new Node(v);
        }
        for (int i = 0; i < grid.length; i++) grid[i] = i == 5 ? grid[4] : new int[13 + i % 3];
    }

    static long digestTables() {
        long h = opaqueDigest(new Object[] {booleanTable, byteTable, charTable, shortTable, intTable, longTable,
                floatTable, doubleTable, grid});
        for (Node node : nodes) h = h * 31 + peek(node);
        return h;
    }
}
