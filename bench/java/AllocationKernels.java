import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.*;
import java.util.function.*;
import java.util.stream.Stream;

/**
 * Prints, for each kernel at peak: its name, the bytes and nanoseconds that one call takes, and a checksum.
 * The arguments are the milliseconds to spend on each kernel, and the names of the kernels to run if not all.
 */
public class AllocationKernels {
    record Complex(double re, double im) {
        Complex squarePlus(Complex c) { return new Complex(re * re - im * im + c.re, 2 * re * im + c.im); }
    }
    record Key(int id, long version) {}
    record Result(Key key, boolean fresh) {}
    static final class Cursor { int at; synchronized int next() { return at++; } }

    static Key cached = new Key(-1, 0);
    static Object sink;
    static final Map<Integer, Integer> TABLE = new HashMap<>(Map.of(1, 10, 2, 20, 3, 30));

    static long cacheMiss(int i) {
        Key key = new Key(i >> 7, 1);
        if (key.id() != cached.id()) cached = key;
        return key.id() + key.version();
    }

    static long iteration(int i) {
        Complex c = new Complex((i & 15) / 64.0, 0.1), z = c;
        for (int k = (i & 7) + 2; k > 0; k--) z = z.squarePlus(c);
        return (long) (z.re() * 1000);
    }

    static long eitherResult(int i) {
        Result result = i % 3 == 0 ? new Result(new Key(i, 2), true) : new Result(new Key(0, i), false);
        return result.fresh() ? result.key().id() : result.key().version();
    }

    static long optionalChain(int i) {
        Optional<Key> key = i % 5 == 0 ? Optional.empty() : Optional.of(new Key(i, i));
        return key.map(Key::version).filter(v -> v % 2 == 0).orElse(7L);
    }

    static long checkedArguments(int i) {
        require(i % 200 != 0, i, new Key(i, 3));
        return i;
    }

    static void require(boolean holds, Object... details) {
        if (!holds) sink = details;
    }

    static long localCursor(int i) {
        Cursor cursor = new Cursor();
        long sum = cursor.next() + cursor.next();
        if (i % 100 == 0) sink = cursor;
        return sum + cursor.next();
    }

    static long entries(int i) {
        long sum = 0;
        for (var entry : TABLE.entrySet()) sum += entry.getKey() * i + entry.getValue();
        return sum;
    }

    static long objectStream(int i) {
        return Stream.of(i, i + 1, i + 2).map(v -> new Key(v, 1)).mapToLong(Key::id).sum();
    }

    record Item(String name, int quantity, long cents) {}

    static final List<List<Item>> ORDERS = new ArrayList<>();
    static {
        for (int order = 0; order < 16; order++) {
            List<Item> items = new ArrayList<>();
            for (int k = 0; k < 2 + order % 5; k++) items.add(new Item("item" + k, 1 + (order + k) % 4, 199 + 50 * k));
            ORDERS.add(items);
        }
    }

    static long listIterator(int i) {
        long total = 0;
        for (Item item : Collections.unmodifiableList(ORDERS.get(i & 15))) total += item.quantity() * item.cents();
        return total;
    }

    static long boxedAccumulator(int i) {
        Long total = 0L;
        for (Item item : ORDERS.get(i & 15)) {
            if (item.quantity() > 1) total += item.cents();
        }
        return total;
    }

    static long varargs(int i) {
        return Objects.hash(i, i * 31L, "kind") + largest(i & 63, i % 50, 17);
    }

    static int largest(int first, int... others) {
        for (int other : others) first = Math.max(first, other);
        return first;
    }

    record Request(String path, int retries, Duration timeout) {
        static final class Builder {
            private String path = "/";
            private int retries;
            private Duration timeout = Duration.ZERO;
            Builder path(String path) { this.path = Objects.requireNonNull(path); return this; }
            Builder retries(int retries) { this.retries = retries; return this; }
            Builder timeout(Duration timeout) { this.timeout = timeout; return this; }
            Request build() { return new Request(path, retries, timeout); }
        }
    }

    static long builder(int i) {
        Request.Builder builder = new Request.Builder().path("/orders").retries(i & 3);
        if (i % 4 != 0) builder.timeout(Duration.ofMillis(i & 4095));
        Request request = builder.build();
        return request.path().length() + request.retries() * request.timeout().toMillis();
    }

    record Vec(double x, double y, double z) {
        Vec plus(Vec v) { return new Vec(x + v.x, y + v.y, z + v.z); }
        Vec times(double s) { return new Vec(x * s, y * s, z * s); }
        double dot(Vec v) { return x * v.x + y * v.y + z * v.z; }
        Vec unit() { double length = Math.sqrt(dot(this)); return length == 0 ? this : times(1 / length); }
    }

    static long smallVectors(int i) {
        Vec ray = new Vec(i & 7, i >> 3 & 7, (i >> 6 & 7) - 3).unit(), normal = new Vec(1, 2, i & 1).unit();
        if (ray.dot(normal) > 0) normal = normal.times(-1);
        Vec reflected = ray.plus(normal.times(-2 * ray.dot(normal)));
        return (long) (1000 * reflected.dot(new Vec(0.3, 0.4, 0.5)));
    }

    record Pair<A, B>(A first, B second) {}

    static long returnedPair(int i) {
        Pair<Long, Long> range = priceRange(ORDERS.get(i & 15));
        int[] time = divide(i, 60);
        return range.second() - range.first() + time[0] + time[1];
    }

    static Pair<Long, Long> priceRange(List<Item> items) {
        long least = Long.MAX_VALUE, most = 0;
        for (int k = 0; k < items.size(); k++) {
            least = Math.min(least, items.get(k).cents());
            most = Math.max(most, items.get(k).cents());
        }
        return new Pair<>(least, most);
    }

    static int[] divide(int a, int b) { return new int[] {a / b, a % b}; }

    static long capturingLambda(int i) {
        int least = i & 3;
        long[] total = {0};
        ORDERS.get(i & 15).forEach(item -> {
            if (item.quantity() >= least) total[0] += item.cents();
        });
        return total[0];
    }

    record Position(String file, int line, int column) {}

    static long errorDetails(int i) {
        Position position = new Position("orders.csv", i >> 4, i & 15);
        try {
            return checkQuantity(i % 1000, () -> position.file() + ":" + position.line());
        } catch (IllegalArgumentException e) {
            return e.getMessage().length() + position.column();
        }
    }

    static int checkQuantity(int quantity, Supplier<String> where) {
        if (quantity == 0) throw new IllegalArgumentException("no quantity at " + where.get());
        return quantity;
    }

    sealed interface Event {}
    record Deposit(long cents) implements Event {}
    record Withdrawal(long cents, boolean urgent) implements Event {}
    record Transfer(Key from, Key to, long cents) implements Event {}

    static long recordPatterns(int i) {
        return switch (decode(i)) {
            case Deposit(long cents) -> cents;
            case Withdrawal(long cents, boolean urgent) when urgent -> -cents - 100;
            case Withdrawal(long cents, boolean urgent) -> -cents;
            case Transfer(Key from, Key to, long cents) -> from.id() == to.id() ? 0 : cents / 100;
        };
    }

    static Event decode(int word) {
        return switch (word & 3) {
            case 0, 1 -> new Deposit(word >> 2);
            case 2 -> new Withdrawal(word >> 3, (word & 4) != 0);
            default -> new Transfer(new Key(word >> 2 & 3, 0), new Key(word >> 4 & 3, 0), word >> 6);
        };
    }

    static long stringBuffer(int i) {
        StringBuffer text = new StringBuffer();
        text.append("row").append(i & 1023).append(':').append((i & 1) == 0);
        return text.toString().length();
    }

    static final Map<Key, Integer> STOCK = new HashMap<>();
    static {
        for (int id = 0; id < 48; id++) STOCK.put(new Key(id, id & 1), id * 10);
    }

    static long compositeKey(int i) {
        return STOCK.getOrDefault(new Key(i & 63, i & 1), -1);
    }

    static long scratchList(int i) {
        List<Integer> digits = new ArrayList<>();
        for (int rest = i & 4095; rest > 0; rest /= 10) digits.add(rest % 10);
        long sum = 0;
        for (int digit : digits) sum = sum * 3 + digit;
        return sum;
    }

    static Map<String, IntToLongFunction> kernels() {
        Map<String, IntToLongFunction> kernels = new TreeMap<>();
        kernels.put("boxedAccumulator", AllocationKernels::boxedAccumulator);
        kernels.put("builder", AllocationKernels::builder);
        kernels.put("cacheMiss", AllocationKernels::cacheMiss);
        kernels.put("capturingLambda", AllocationKernels::capturingLambda);
        kernels.put("checkedArguments", AllocationKernels::checkedArguments);
        kernels.put("compositeKey", AllocationKernels::compositeKey);
        kernels.put("eitherResult", AllocationKernels::eitherResult);
        kernels.put("entries", AllocationKernels::entries);
        kernels.put("errorDetails", AllocationKernels::errorDetails);
        kernels.put("iteration", AllocationKernels::iteration);
        kernels.put("listIterator", AllocationKernels::listIterator);
        kernels.put("localCursor", AllocationKernels::localCursor);
        kernels.put("objectStream", AllocationKernels::objectStream);
        kernels.put("optionalChain", AllocationKernels::optionalChain);
        kernels.put("recordPatterns", AllocationKernels::recordPatterns);
        kernels.put("returnedPair", AllocationKernels::returnedPair);
        kernels.put("scratchList", AllocationKernels::scratchList);
        kernels.put("smallVectors", AllocationKernels::smallVectors);
        kernels.put("stringBuffer", AllocationKernels::stringBuffer);
        kernels.put("varargs", AllocationKernels::varargs);
        return kernels;
    }

    public static void main(String[] args) {
        long millis = args.length > 0 ? Long.parseLong(args[0]) : 2500;
        Map<String, IntToLongFunction> kernels = kernels();
        Collection<String> names = args.length > 1 ? List.of(args).subList(1, args.length) : kernels.keySet();
        if (!kernels.keySet().containsAll(names)) throw new IllegalArgumentException("the kernels are " + kernels.keySet());
        // Three receivers keep the measuring loop from inlining a kernel, however few are chosen.
        for (int i = 0; i < 3000; i++) {
            repeat(v -> v, 10);
            repeat(v -> -v, 10);
            repeat(v -> ~v, 10);
        }
        for (String name : names) measure(name, kernels.get(name), millis);
    }

    static void measure(String name, IntToLongFunction kernel, long millis) {
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        int calls = 500_000;
        long leastBytes = Long.MAX_VALUE, leastTime = Long.MAX_VALUE, sum, end = System.nanoTime() + millis * 1_000_000;
        do {
            long bytes = threads.getCurrentThreadAllocatedBytes(), time = threads.getCurrentThreadCpuTime();
            sum = repeat(kernel, calls);
            leastTime = Math.min(leastTime, threads.getCurrentThreadCpuTime() - time);
            leastBytes = Math.min(leastBytes, threads.getCurrentThreadAllocatedBytes() - bytes);
        } while (System.nanoTime() < end);
        System.out.printf(Locale.ROOT, "%s %.1f %.1f %d%n",
            name, (double) leastBytes / calls, (double) leastTime / calls, sum);
    }

    static long repeat(IntToLongFunction kernel, int calls) {
        long sum = 0;
        for (int i = 0; i < calls; i++) sum += kernel.applyAsLong(i);
        return sum;
    }
}
