import java.nio.file.*;
import java.time.Duration;
import java.util.*;
import java.util.stream.Collectors;
import jdk.jfr.Recording;
import jdk.jfr.consumer.*;

/** Samples a loop whose time goes to an inlined method without a safepoint, and prints the most frequent stack. */
public class Sampled {
    static long sink;

    static long leaf(long x, long divisor) {
        return (((x | 1L << 62) / divisor | 1L << 61) / divisor | 1L << 60) / divisor;
    }

    static long middle(long x, long divisor) {
        return leaf(x, divisor) + 1;
    }

    static long loop(long x, long divisor) {
        for (int i = 0; i < 100; i++) x = middle(x, divisor);
        return x;
    }

    static void work(int calls) {
        for (int i = 0; i < calls; i++) sink = loop(sink, 3 + i % 5);
    }

    /** The frames from the top down to the loop's, or nothing if the sample is from elsewhere. */
    static Optional<String> stackOf(RecordedEvent sample) {
        StringJoiner stack = new StringJoiner(", ");
        for (RecordedFrame frame : sample.getStackTrace().getFrames()) {
            stack.add(frame.getMethod().getName() + ":" + frame.getLineNumber() + " " + frame.getType());
            if (frame.getMethod().getName().equals("loop")) return Optional.of(stack.toString());
        }
        return Optional.empty();
    }

    static List<String> sample() throws Exception {
        Path file = Files.createTempFile("samples", ".jfr");
        try (Recording recording = new Recording()) {
            recording.enable("jdk.ExecutionSample").withPeriod(Duration.ofMillis(1));
            recording.start();
            work(100_000);
            recording.dump(file);
            return RecordingFile.readAllEvents(file).stream().flatMap(event -> stackOf(event).stream()).toList();
        } finally {
            Files.delete(file);
        }
    }

    public static void main(String[] arguments) throws Exception {
        work(20_000);
        List<String> stacks = new ArrayList<>();
        while (stacks.size() < 100) stacks.addAll(sample());
        Map<String, Long> counts = stacks.stream().collect(Collectors.groupingBy(stack -> stack, Collectors.counting()));
        System.out.println(Collections.max(counts.entrySet(), Map.Entry.comparingByValue()).getKey());
    }
}
