import org.graalvm.polyglot.Context;

/** Embeds GraalJS, whose runtime looks for a compiler of its own in the JVMCI library. */
public class EmbeddedScript {
    public static void main(String[] arguments) {
        try (Context context = Context.create("js")) {
            System.out.println(context.eval("js", "let sum = 0; for (let i = 0; i < 300000; i++) sum += i % 7; sum"));
        }
    }
}
