import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.VarHandle;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** Each method reaches its work through layers of the JDK. The argument names the one to run. */
public class Adapters {
    static final MethodHandle PLUS_SEVEN;
    static final VarHandle COUNT;
    static final Adapters SHARED = new Adapters();
    static final String[] WORDS = {new String("one"), new String("two"), new String("many")};
    int count;

    static {
        try {
            var lookup = MethodHandles.lookup();
            var sum = lookup.findStatic(Integer.class, "sum", MethodType.methodType(int.class, int.class, int.class));
            PLUS_SEVEN = MethodHandles.insertArguments(sum, 1, 7);
            COUNT = lookup.findVarHandle(Adapters.class, "count", int.class);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static int lambda(int x) {
        IntUnaryOperator add = y -> x + y;
        return add.andThen(y -> y * 3).applyAsInt(5);
    }

    static int stream(int x) { return IntStream.range(0, x & 15).map(y -> y * x).sum(); }

    static int methodHandle(int x) throws Throwable { return (int) PLUS_SEVEN.invokeExact(x); }

    static int varHandle(int x) { return (int) COUNT.getAndAdd(SHARED, x); }

    static int concatenation(int x) { return (WORDS[x % 3] + '=' + x).length(); }

    static int stringSwitch(int x) {
        return switch (WORDS[x % 3]) {
            case "one" -> 1;
            case "two" -> 2;
            default -> 0;
        };
    }

    public static void main(String[] arguments) throws Throwable {
        int hash = 0;
        for (int i = 0; i < 30_000; i++) {
            hash = hash * 31 + switch (arguments[0]) {
                case "lambda" -> lambda(i);
                case "stream" -> stream(i);
                case "methodHandle" -> methodHandle(i);
                case "varHandle" -> varHandle(i);
                case "concatenation" -> concatenation(i);
                default -> stringSwitch(i);
            };
        }
        System.out.println(hash);
    }
}
