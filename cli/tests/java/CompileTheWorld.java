import static jdk.test.whitebox.WhiteBox.VM;

import java.lang.reflect.Executable;

/** {@code CompileTheWorld PART} has the top tier compile each method of a {@link World}, and prints figures. */
public class CompileTheWorld {
    public static void main(String[] args) throws Exception {
        World world = new World(args[0]);
        int compiled = 0;
        for (Executable method : world.methods) {
            if (VM.compile(method)) compiled++;
            else System.out.println("not compiled: " + method);
        }
        for (Class<?> type : world.withInitializers) {
            if (VM.compileInitializer(type)) compiled++;
            else System.out.println("not compiled: the initializer of " + type);
        }
        System.err.printf("classes: %d%nunusable: %d%n", world.classes, world.unusable);
        System.err.printf("instructions: %d%nunlinked: %d%njsr: %d%n", world.instructions, world.unlinked, world.subroutineCalls);
        System.err.printf("methods: %d%ncompiled: %d%n", world.methods.size() + world.withInitializers.size(), compiled);
        // Initializers have started threads.
        System.exit(0);
    }
}
