import static java.nio.file.StandardOpenOption.*;

import java.lang.foreign.Arena;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import jdk.internal.misc.Unsafe;

/** Reads a mapped file that has shrunk, in a place where the read could be part of another instruction. */
public class Truncated {
    static final Unsafe UNSAFE = Unsafe.getUnsafe();

    static long masked(long address, long otherwise) {
        return (UNSAFE.getInt(address) & 0x0b0f0b0f) == 0 ? otherwise : 3;
    }

    static void warmUp(long address) {
        for (int i = 0; i < 300_000; i++) {
            UNSAFE.putInt(address, i & 1);
            masked(address, i);
        }
    }

    public static void main(String[] arguments) throws Exception {
        try (var file = FileChannel.open(Files.createTempFile(Path.of("."), "map", ""), READ, WRITE, DELETE_ON_CLOSE)) {
            long address = file.map(FileChannel.MapMode.READ_WRITE, 0, 8192, Arena.global()).address();
            warmUp(address);
            file.truncate(0);
            masked(address, 1);
            // The error arrives at one of the next safepoints.
            for (int i = 0; i < 20; i++) Thread.sleep(1);
        } catch (InternalError expected) {
            System.out.println("InternalError");
        }
    }
}
