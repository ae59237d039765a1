package jdk.test.whitebox;

import java.lang.reflect.Executable;

/**
 * The few of HotSpot's testing hooks that these tests use. The VM binds them by this class's name, if it is on the
 * boot class path and -XX:+WhiteBoxAPI is given, and prints a warning for each hook that is not declared.
 */
public final class WhiteBox {
    public static final WhiteBox VM = new WhiteBox();
    private static final int TOP_TIER = 4, NORMAL_ENTRY = -1;

    static { registerNatives(); }

    private static native void registerNatives();

    /** Discards all compiled code. */
    public native void deoptimizeAll();

    /** Sends each compiled frame of each thread to the interpreter. Returns their number. */
    public native int deoptimizeFrames(boolean discardCode);

    private native int deoptimizeMethod0(Executable method, boolean isOsr);

    private native boolean enqueueMethodForCompilation0(Executable method, int tier, int entry);

    private native boolean enqueueInitializerForCompilation0(Class<?> type, int tier);

    private native int getMethodCompilationLevel0(Executable method, boolean isOsr);

    /** Returns whether the top tier's code is installed. It needs -Xbatch, to wait for that. */
    public boolean compile(Executable method) {
        enqueueMethodForCompilation0(method, TOP_TIER, NORMAL_ENTRY);
        return getMethodCompilationLevel0(method, false) == TOP_TIER;
    }

    public boolean compileInitializer(Class<?> type) { return enqueueInitializerForCompilation0(type, TOP_TIER); }

    public void discardCode(Executable method) { deoptimizeMethod0(method, false); }
}
