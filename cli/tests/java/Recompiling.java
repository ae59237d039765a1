import static jdk.test.whitebox.WhiteBox.VM;

import java.io.IOException;
import java.lang.reflect.Executable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * {@code Recompiling PART COMPILATIONS} compiles and discards the methods of a {@link World} in turn, and prints the
 * resident size after each fifth of the compilations. The heap should be of a fixed size and touched beforehand.
 */
public class Recompiling {
    /** The VM frees discarded code, and what it has allocated beside it, only in a collection. */
    static final int COMPILATIONS_PER_COLLECTION = 500;

    public static void main(String[] args) throws Exception {
        List<Executable> methods = new World(args[0]).methods;
        int total = Integer.parseInt(args[1]), fifth = total / 5;
        System.err.println("methods: " + methods.size());
        for (int done = 1; done <= total; done++) {
            Executable method = methods.get(done % methods.size());
            VM.compile(method);
            VM.discardCode(method);
            if (done % COMPILATIONS_PER_COLLECTION == 0) System.gc();
            if (done % fifth == 0) System.err.printf("resident after %d: %d KiB%n", done, residentOutsideCodeCache());
        }
    }

    /** In KiB. The code cache is the only memory that is both writable and executable. */
    static long residentOutsideCodeCache() throws IOException {
        long total = 0, ofMapping = 0;
        for (String line : Files.readAllLines(Path.of("/proc/self/smaps"))) {
            if (line.startsWith("Rss:")) ofMapping = Long.parseLong(line.split(" +")[1]);
            if (line.startsWith("VmFlags:") && !line.contains(" wr ex ")) total += ofMapping;
        }
        return total;
    }
}
