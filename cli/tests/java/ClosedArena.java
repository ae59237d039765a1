import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.nio.file.StandardOpenOption.*;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.concurrent.FutureTask;
import java.util.function.ToLongFunction;

/** Closes a shared arena under a loop that reads it. The memory is a mapping, so a late read would fault. */
public class ClosedArena {
    static final int COUNT = 1 << 12;
    static volatile int passes;
    static Object kept;

    static long plain(MemorySegment segment) {
        long sum = 0;
        for (int i = 0; i < COUNT; i++) sum += segment.getAtIndex(JAVA_INT, i);
        return sum;
    }

    /** It spends much of its time in the VM, where the closing thread does not see its frame on top. */
    static long allocating(MemorySegment segment) {
        long sum = 0;
        for (int i = 0; i < COUNT; i++) {
            kept = new int[2][2];
            sum += segment.getAtIndex(JAVA_INT, i);
        }
        return sum;
    }

    static long copying(MemorySegment segment) {
        int[] part = new int[8];
        long sum = 0;
        for (int i = 0; i < COUNT; i += part.length) {
            MemorySegment.copy(segment, JAVA_INT, 4L * i, part, 0, part.length);
            for (int value : part) sum += value;
        }
        return sum;
    }

    static boolean endsInException(ToLongFunction<MemorySegment> reader, MemorySegment segment) {
        try {
            while (reader.applyAsLong(segment) == COUNT) passes++;
            return false;
        } catch (IllegalStateException closed) {
            return true;
        }
    }

    static boolean closeUnder(ToLongFunction<MemorySegment> reader, FileChannel file, Thread.Builder threads) throws Exception {
        Arena arena = Arena.ofShared();
        MemorySegment segment = file.map(FileChannel.MapMode.READ_WRITE, 0, 4L * COUNT, arena);
        for (int i = 0; i < COUNT; i++) segment.setAtIndex(JAVA_INT, i, 1);
        FutureTask<Boolean> reading = new FutureTask<>(() -> endsInException(reader, segment));
        passes = 0;
        threads.start(reading);
        while (passes < 50 && !reading.isDone()) Thread.sleep(1);
        arena.close();
        return reading.get();
    }

    static void run(String name, ToLongFunction<MemorySegment> reader, int rounds) throws Exception {
        try (FileChannel file = FileChannel.open(Files.createTempFile("arena", null), READ, WRITE, DELETE_ON_CLOSE)) {
            boolean right = true;
            for (int i = 0; i < rounds; i++) right &= closeUnder(reader, file, i % 2 == 0 ? Thread.ofPlatform() : Thread.ofVirtual());
            System.out.println(name + (right ? " throws" : " reads wrongly"));
        }
    }

    public static void main(String[] arguments) throws Exception {
        int rounds = Integer.parseInt(arguments[0]);
        run("plain", ClosedArena::plain, rounds);
        run("allocating", ClosedArena::allocating, rounds);
        run("copying", ClosedArena::copying, rounds);
    }
}
