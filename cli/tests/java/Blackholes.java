import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;

/** Gives values to empty methods, as JMH does, and prints the bytes that a compiled call allocates. */
public class Blackholes {
    record Pair(int first, int second) {}

    static void consume(long wide, double real) {}

    static void consume(Object object) {}

    static void compute(long x, double y) {
        consume(x * x, Math.sqrt(y));
    }

    static void allocate(int i) {
        consume(new Pair(i, i));
    }

    public static void main(String[] arguments) {
        ThreadMXBean thread = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long before = 0;
        for (int i = 0; i < 30_000; i++) {
            if (i == 20_000) before = thread.getCurrentThreadAllocatedBytes();
            compute(i, i);
            allocate(i);
        }
        System.out.println((thread.getCurrentThreadAllocatedBytes() - before) / 10_000);
    }
}
