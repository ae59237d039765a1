import java.io.IOException;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.runner.Description;
import org.junit.runner.JUnitCore;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;

/**
 * {@code LibrarySuite JAR PATTERN RESULTS} runs those JUnit classes of a jar on the class path whose names match, and
 * writes each test's outcome to a file. Some fail on any JDK 25, so outcomes are to be compared with another JVM's.
 */
public class LibrarySuite extends RunListener {
    final List<String> results = new ArrayList<>();
    String outcome;

    public static void main(String[] args) throws Exception {
        LibrarySuite listener = new LibrarySuite();
        JUnitCore junit = new JUnitCore();
        junit.addListener(listener);
        for (String name : classNames(args[0], args[1])) {
            Class<?> type = Class.forName(name, false, LibrarySuite.class.getClassLoader());
            if (!Modifier.isAbstract(type.getModifiers())) junit.run(type);
        }
        // Reflection lists a class's tests in no fixed order.
        Files.write(Path.of(args[2]), listener.results.stream().sorted().toList());
        System.exit(0);
    }

    static List<String> classNames(String jar, String pattern) throws IOException {
        try (ZipFile zip = new ZipFile(jar)) {
            return zip.stream().map(ZipEntry::getName).filter(file -> file.endsWith(".class"))
                    .map(file -> file.replace(".class", "").replace('/', '.'))
                    .filter(name -> name.matches(pattern)).sorted().toList();
        }
    }

    @Override public void testStarted(Description test) { outcome = "passed"; }

    @Override public void testFailure(Failure failure) { outcome = "threw " + failure.getException().getClass().getName(); }

    @Override public void testAssumptionFailure(Failure failure) { outcome = "skipped"; }

    @Override public void testFinished(Description test) { results.add(test + " " + outcome); }
}
