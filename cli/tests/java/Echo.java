/** Prints its arguments, copies its input to both outputs, and exits with status 42. */
public class Echo {
    public static void main(String[] arguments) throws Exception {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
        for (String argument : arguments) System.out.println("[" + argument + "]");
        System.out.println("ready");
        String input = new String(System.in.readAllBytes());
        System.out.print(input);
        System.err.print(input);
        System.exit(42);
    }
}
