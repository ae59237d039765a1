package java.lang.invoke;

/** As in {@code BoundMethodHandle.arg}, a path that never runs calls a constant handle with the wrong signature. */
public class MismatchedHandle {
    static final MethodHandle TEXT = MethodHandles.constant(String.class, "seven");
    static final MethodHandle NEGATE;
    static boolean takesInt;

    static {
        try {
            NEGATE = MethodHandles.Lookup.IMPL_LOOKUP.findStatic(Math.class, "negateExact", MethodType.methodType(int.class, int.class));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static int call(MethodHandle handle) throws Throwable {
        return takesInt ? (int) handle.invokeBasic(2) : ((String) (Object) handle.invokeBasic()).length();
    }

    static int text() throws Throwable { return call(TEXT); }

    static int negate() throws Throwable { return call(NEGATE); }

    public static void main(String[] args) throws Throwable {
        int sum = 0;
        for (int i = 0; i < 60_000; i++) {
            takesInt = i % 2 == 0;
            sum += takesInt ? negate() : text();
        }
        System.out.println(sum);
    }
}
