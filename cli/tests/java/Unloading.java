import java.lang.management.ManagementFactory;
import java.util.function.IntUnaryOperator;

/** Makes classes hot and drops them at once, so that they die in the queue, during their compilation and after it. */
public class Unloading {
    public static class Step implements IntUnaryOperator {
        static final int[] TABLE = {3, 5, 7, 11};

        public int applyAsInt(int x) { return x * TABLE[x & 3] + (new Step().getClass() == getClass() ? 1 : 0); }
    }

    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    static int sum(IntUnaryOperator step, int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) sum += step.applyAsInt(i);
        return sum;
    }

    public static void main(String[] arguments) throws Exception {
        byte[] bytes = Unloading.class.getResourceAsStream("Unloading$Step.class").readAllBytes();
        boolean right = true;
        for (int round = 0; round < 400; round++) {
            int count = 500 * (1 + round % 40);
            IntUnaryOperator step = (IntUnaryOperator) new Loader().define(bytes).getConstructor().newInstance();
            right &= sum(step, count) == sum(new Step(), count);
            if (round % 4 == 0) System.gc();
        }
        boolean unloaded = ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount() > 300;
        System.out.println((right ? "all results right" : "wrong results") + (unloaded ? ", classes unloaded" : ", classes leaked"));
    }
}
