import java.util.function.LongBinaryOperator;

/** Collects while another thread is in counted loops that would take years. It ends only if they poll. */
public class LongLoops {
    static volatile int finished;
    static long kept;

    static long flat(long rounds, long x) {
        for (long i = 0; i < rounds; i++) x = x * x + i;
        return x;
    }

    /** The inner loops are short enough to need no poll, so the outer must have one. */
    static long nested(long rounds, long x) {
        for (long i = 0; i < rounds; i++) {
            for (int j = 0; j < 1000; j++) x = x * x + j;
            for (int j = 0; j < (x & 3); j++) x += j;
        }
        return x;
    }

    /** In the long run, the inner loop and its poll are skipped. */
    static long skipping(long rounds, long x) {
        int inner = rounds < 100 ? 5000 : 0;
        for (long i = 0; i < rounds; i++) {
            for (int j = 0; j < inner; j++) x = x * x + j;
            x = x * x + i;
        }
        return x;
    }

    /** The counter wraps, in the loop that does what the unrolled one has left over. */
    static long wrapping(long rounds, long x) {
        int last = (int) Math.min(rounds, Integer.MAX_VALUE);
        for (int i = last - 200; i <= last; i++) x ^= i;
        return x;
    }

    public static void main(String[] arguments) throws InterruptedException {
        LongBinaryOperator[] loops = {LongLoops::flat, LongLoops::nested, LongLoops::skipping, LongLoops::wrapping};
        for (LongBinaryOperator loop : loops) {
            int before = finished;
            Thread.ofPlatform().daemon().start(() -> {
                for (int i = 0; i < 6000; i++) kept += loop.applyAsLong(i % 8 == 0 ? 200 : 20, i);
                finished++;
                kept += loop.applyAsLong(1L << 60, 3);
            });
            while (finished == before) Thread.sleep(5);
            Thread.sleep(50);
            System.gc();
        }
        System.out.println("collected");
    }
}
