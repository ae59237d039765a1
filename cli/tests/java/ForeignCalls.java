import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.*;

/** Calls the C library, and is called back by it, with objects that must survive a collection meanwhile. */
public class ForeignCalls {
    static final Linker LINKER = Linker.nativeLinker();
    static final AddressLayout TO_INT = ADDRESS.withTargetLayout(JAVA_INT);
    static final MethodHandle STRLEN = function("strlen", FunctionDescriptor.of(JAVA_LONG, ADDRESS), Linker.Option.critical(true));
    static final MethodHandle LDEXP = function("ldexp", FunctionDescriptor.of(JAVA_DOUBLE, JAVA_DOUBLE, JAVA_INT));
    static final MethodHandle LDIV = function("ldiv", FunctionDescriptor.of(MemoryLayout.structLayout(JAVA_LONG, JAVA_LONG), JAVA_LONG, JAVA_LONG));
    static final MethodHandle QSORT = function("qsort", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS));
    static int comparisons;

    static MethodHandle function(String name, FunctionDescriptor descriptor, Linker.Option... options) {
        return LINKER.downcallHandle(LINKER.defaultLookup().findOrThrow(name), descriptor, options);
    }

    static long callDown(int i, SegmentAllocator results) throws Throwable {
        byte[] text = {'a', 'b', 'c', 'd', 0};
        text[i % 5] = 0;
        long length = (long) STRLEN.invokeExact(MemorySegment.ofArray(text));
        MemorySegment division = (MemorySegment) LDIV.invokeExact(results, (long) i << 33, 7L);
        double scaled = (double) LDEXP.invokeExact(i + 0.5, 3);
        return length + division.get(JAVA_LONG, 0) * division.get(JAVA_LONG, 8) + (long) scaled;
    }

    static int compare(MemorySegment first, MemorySegment second) {
        if (++comparisons % 20_000 == 0) System.gc();
        return Integer.compare(first.get(JAVA_INT, 0), second.get(JAVA_INT, 0));
    }

    static long sort(int i, MemorySegment numbers, MemorySegment comparator) throws Throwable {
        int[] source = {i % 7, i % 5, i % 3};
        MemorySegment.copy(source, 0, numbers, JAVA_INT, 0, 3);
        QSORT.invokeExact(numbers, 3L, 4L, comparator);
        return source[0] + 10 * numbers.getAtIndex(JAVA_INT, 0) + 100 * numbers.getAtIndex(JAVA_INT, 2);
    }

    public static void main(String[] arguments) throws Throwable {
        FunctionDescriptor comparison = FunctionDescriptor.of(JAVA_INT, TO_INT, TO_INT);
        MethodHandle compare = MethodHandles.lookup().findStatic(ForeignCalls.class, "compare", comparison.toMethodType());
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment comparator = LINKER.upcallStub(compare, comparison, arena), numbers = arena.allocate(JAVA_INT, 3);
            SegmentAllocator results = SegmentAllocator.prefixAllocator(arena.allocate(JAVA_LONG, 2));
            long down = 0, up = 0;
            for (int i = 0; i < 30_000; i++) {
                down = down * 31 + callDown(i, results);
                up = up * 31 + sort(i, numbers, comparator);
            }
            System.out.println(down + " " + up);
        }
    }
}
