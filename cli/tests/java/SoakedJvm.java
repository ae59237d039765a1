import static jdk.test.whitebox.WhiteBox.VM;

import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.lang.management.ManagementFactory;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/**
 * {@code SoakedJvm SECONDS CORPUS WORKLOAD=CHECKSUM...} runs the corpus and the workloads in several threads at once,
 * while the main thread deoptimizes them. It ends with status 1 at the first wrong result.
 */
public class SoakedJvm {
    static final int THREADS = 4, PAUSE_MILLIS = 50, PAUSES_BETWEEN_DISCARDS = 600;
    static final ThreadLocal<ByteArrayOutputStream> OUTPUT = new InheritableThreadLocal<>();
    static final AtomicInteger STARTED = new AtomicInteger();

    record Job(String name, String expected, Callable<String> work) {}

    public static void main(String[] args) throws Exception {
        List<Job> jobs = jobs(Path.of(args[1]), List.of(args).subList(2, args.length));
        System.setOut(new PrintStream(new OutputStream() {
            @Override public void write(int b) { OUTPUT.get().write(b); }
        }));
        long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000;
        List<Thread> threads = Stream.generate(() -> Thread.ofPlatform().start(() -> work(jobs, end))).limit(THREADS).toList();
        long frames = deoptimizeWhileAlive(threads);
        long collections = ManagementFactory.getGarbageCollectorMXBeans().stream()
                .filter(collector -> !collector.getName().endsWith("Pauses"))
                .mapToLong(collector -> collector.getCollectionCount()).sum();
        System.err.printf("results: %d%nframes: %d%ncollections: %d%n", STARTED.get(), frames, collections);
    }

    static List<Job> jobs(Path corpus, List<String> checksums) throws Exception {
        List<Job> jobs = new ArrayList<>();
        try (var files = Files.newDirectoryStream(corpus, "*.expected")) {
            for (Path file : files) {
                String name = file.getFileName().toString().replace(".expected", "");
                jobs.add(new Job(name, Files.readString(file), () -> outputOf(name)));
            }
        }
        for (String checksum : checksums) {
            String[] parts = checksum.split("=");
            jobs.add(new Job(parts[0], parts[1], () -> String.valueOf(workload(parts[0]).run())));
        }
        Collections.shuffle(jobs);
        return jobs;
    }

    static Workloads.Workload workload(String name) throws ReflectiveOperationException {
        return (Workloads.Workload) Class.forName(name + "Workload").getDeclaredConstructor().newInstance();
    }

    /** Each run has its own classes, for fresh static fields and profiles, and so that compiled code is unloaded. */
    static String outputOf(String program) throws Exception {
        URL[] classes = {SoakedJvm.class.getProtectionDomain().getCodeSource().getLocation()};
        OUTPUT.set(new ByteArrayOutputStream());
        try (URLClassLoader loader = new URLClassLoader(classes, null)) {
            loader.loadClass(program).getMethod("main", String[].class).invoke(null, (Object) new String[0]);
        }
        return OUTPUT.get().toString();
    }

    static void work(List<Job> jobs, long end) {
        do check(jobs.get(STARTED.getAndIncrement() % jobs.size()));
        while (System.nanoTime() - end < 0);
    }

    static void check(Job job) {
        try {
            String result = job.work.call();
            if (!result.equals(job.expected)) throw new AssertionError("expected:\n" + job.expected + "\ngot:\n" + result);
        } catch (Throwable failure) {
            System.err.println(job.name + " failed");
            failure.printStackTrace();
            System.exit(1);
        }
    }

    /** Returns the number of frames that it has deoptimized. */
    static long deoptimizeWhileAlive(List<Thread> threads) throws InterruptedException {
        long frames = 0;
        for (int pauses = 1; threads.stream().anyMatch(Thread::isAlive); pauses++) {
            Thread.sleep(PAUSE_MILLIS);
            frames += VM.deoptimizeFrames(false);
            if (pauses % PAUSES_BETWEEN_DISCARDS == 0) VM.deoptimizeAll();
        }
        return frames;
    }
}
