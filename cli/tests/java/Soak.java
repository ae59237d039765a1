import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * {@code Soak JVMS SECONDS CORPUS WORKLOAD,... COMMAND...} runs {@link SoakedJvm} in one JVM after another, each set up
 * differently, and prints a line for each. It runs without Sargasso, so its own checksums are the expected ones.
 * COMMAND starts a JVM with Sargasso and WhiteBox. A failed JVM's output stays in the working directory.
 */
public class Soak {
    static final int GRACE_SECONDS = 600;

    static final String ALWAYS = "-Xmx160m -XX:+UnlockDiagnosticVMOptions -Dsargasso.Statistics=true"
            + " -Dsargasso.CompilationFailureAction=Diagnose";
    static final String VERIFIED = " -Xmn24m -XX:+VerifyBeforeGC -XX:+VerifyAfterGC";

    // The lengths of these three share no factor, so that all combinations come up.
    static final List<String> COLLECTORS = List.of(
            "-XX:+UseZGC -XX:+ZVerifyRoots -XX:+ZVerifyObjects -XX:+ZVerifyRemembered"
                    + " -XX:ZCollectionIntervalMinor=0.2 -XX:ZCollectionIntervalMajor=2",
            "-XX:+UseG1GC -XX:-G1UseAdaptiveIHOP -XX:InitiatingHeapOccupancyPercent=10" + VERIFIED,
            "-XX:+UseSerialGC" + VERIFIED,
            "-XX:+UseParallelGC" + VERIFIED);
    static final List<String> LAYOUTS =
            List.of("-XX:-UseCompactObjectHeaders", "-XX:+UseCompactObjectHeaders", "-XX:-UseCompressedOops");
    static final List<String> COMPILATIONS = List.of(
            "-Xbatch",
            "-Xbatch -Dsargasso.Stress=guards",
            "-XX:CompileThresholdScaling=0.05",
            "-Xbatch -Dsargasso.Stress=guards,registers",
            "-XX:CompileThresholdScaling=0.05 -Dsargasso.Stress=guards");

    public static void main(String[] args) throws Exception {
        List<String> launcher = List.of(args).subList(4, args.length);
        List<String> program = new ArrayList<>(
                List.of("-cp", System.getProperty("java.class.path"), "SoakedJvm", args[1], args[2]));
        for (String name : args[3].split(",")) program.add(name + "=" + SoakedJvm.workload(name).run());
        boolean passed = true;
        for (int turn = 0; turn < Integer.parseInt(args[0]); turn++) {
            passed &= passes(turn, launcher, program, Integer.parseInt(args[1]) + GRACE_SECONDS);
        }
        System.exit(passed ? 0 : 1);
    }

    static String setUp(int turn) {
        List<String> choices = List.of(COLLECTORS, LAYOUTS, COMPILATIONS).stream()
                .map(flags -> flags.get(turn % flags.size())).toList();
        return String.join(" ", choices) + " -Dsargasso.StressSeed=" + turn;
    }

    static boolean passes(int turn, List<String> launcher, List<String> program, int limit) throws Exception {
        List<String> command = new ArrayList<>(launcher);
        command.addAll(List.of((ALWAYS + " " + setUp(turn)).split(" ")));
        command.addAll(program);
        Path log = Path.of("soak-" + turn + ".log");
        Process jvm = new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile()).start();
        if (!jvm.waitFor(limit, TimeUnit.SECONDS)) jvm.destroyForcibly();
        int status = jvm.waitFor();
        long installed = figure(log, "installed"), refused = figure(log, "refused");
        boolean passed = status == 0 && installed > 0 && onlyUnavoidableRefusals(log);
        System.out.printf("%s: status %d, %d results, %d frames deoptimized, %d collections, %d installed, %d refused, %s%n",
                passed ? "passed" : "FAILED, see " + log.toAbsolutePath(), status, figure(log, "results"),
                figure(log, "frames"), figure(log, "collections"), installed, refused, setUp(turn));
        if (passed) Files.delete(log);
        return passed;
    }

    /** The VM hands no compiler a frame with values on its stack, which the XML workload's generated code loops with. */
    static boolean onlyUnavoidableRefusals(Path log) throws IOException {
        return Files.readAllLines(log).stream().filter(line -> line.matches(" +\\d+ x .*"))
                .allMatch(line -> line.contains("the stack is not empty at the entry"));
    }

    /** The number after a name in a JVM's output, or -1. */
    static long figure(Path log, String name) throws IOException {
        return Files.readAllLines(log).stream().map(String::trim).filter(line -> line.startsWith(name + ": "))
                .mapToLong(line -> Long.parseLong(line.split(" ")[1])).findFirst().orElse(-1);
    }
}
