package com.oracle.truffle.runtime.hotspot.libgraal;

/** Stands in for Truffle's class of this name: links its native methods, and prints the isolate that it would use. */
public class LibGraalScope {
    static native long attachThreadTo(long isolate);

    static native void detachThreadFrom(long thread);

    static native long getIsolateThreadIn(long isolate);

    static native long getIsolateId(long thread);

    static int hot(int x) { return x * 31 + 1; }

    public static void main(String[] arguments) throws Exception {
        Class<?> type = Class.forName("jdk.vm.ci.hotspot.HotSpotJVMCIRuntime");
        Object runtime = type.getMethod("runtime").invoke(null);
        long[] javaVm = (long[]) type.getMethod("registerNativeMethods", Class.class).invoke(runtime, LibGraalScope.class);
        for (int i = 0; i < 20_000; i++) hot(i);
        System.out.println("isolate " + javaVm[1]);
    }
}
