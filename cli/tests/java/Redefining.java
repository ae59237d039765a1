import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.nio.ByteBuffer;
import java.security.ProtectionDomain;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;

/** Its own agent, which retransforms classes as a mocking library does, while callers have their methods inlined. */
public class Redefining implements ClassFileTransformer {
    /** The transformer adds the version to this constant. */
    static final int ORIGINAL = 0x7e57ab1e;

    interface Defaults {
        default int byDefault() { return ORIGINAL; }
    }

    static class Subject implements Defaults {
        static int statically() { return ORIGINAL; }

        int virtually() { return ORIGINAL; }

        /** The tests forbid inlining it. If it only returned a constant, it would stay with C1. */
        int apart() { return virtually(); }
    }

    static Instrumentation instrumentation;
    static volatile int begun, finished;
    static int wrong;

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
        given.addTransformer(new Redefining(), true);
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
        if (old == null) return null;
        ByteBuffer buffer = ByteBuffer.wrap(bytes.clone());
        for (int i = 0; i + 4 <= bytes.length; i++) if (buffer.getInt(i) == ORIGINAL) buffer.putInt(i, ORIGINAL + begun);
        return buffer.array();
    }

    /** The tests forbid inlining it, so its caller has no reason to leave compiled code. */
    static void redefineIf(boolean isDue) throws UnmodifiableClassException {
        if (!isDue) return;
        begun++;
        instrumentation.retransformClasses(Subject.class, Defaults.class);
        finished++;
    }

    /** Each method gives a version that was the current one at some time during this call. */
    static void check(Subject subject) {
        int oldest = finished;
        int sum = Subject.statically() + subject.virtually() + subject.byDefault() + subject.apart() - 4 * ORIGINAL;
        if (sum < 4 * oldest || sum > 4 * begun) wrong++;
    }

    /** A redefinition finds this frame on the stack, and what follows must see it. */
    static void checkAround(Subject subject, boolean redefines) throws UnmodifiableClassException {
        check(subject);
        redefineIf(redefines);
        check(subject);
    }

    /** Pauses of many lengths let a redefinition meet each stage of a compilation. */
    static Void keepRedefining(int times) throws UnmodifiableClassException {
        for (int i = 0; i < times; i++) {
            LockSupport.parkNanos(i % 16 * 200_000);
            redefineIf(true);
            if (i % 8 == 0) System.gc();
        }
        return null;
    }

    /** The arguments say how often another thread redefines the classes, and then how often this one does. */
    public static void main(String[] arguments) throws Exception {
        Subject subject = new Subject();
        FutureTask<Void> other = new FutureTask<>(() -> keepRedefining(Integer.parseInt(arguments[0])));
        new Thread(other).start();
        while (!other.isDone()) check(subject);
        other.get();
        for (int round = Integer.parseInt(arguments[1]); round > 0; round--) {
            for (int left = 40_000; left >= 0; left--) checkAround(subject, left == 0);
        }
        System.out.println(finished + " versions, " + wrong + " wrong");
    }
}
