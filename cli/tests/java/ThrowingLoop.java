/** A loop whose first check is at an `athrow` runs while a new class invalidates its code. */
public class ThrowingLoop {
    static class Base { int number() { return 1; } }
    static class Late extends Base { int number() { return 2; } }

    static final RuntimeException FIRST = new RuntimeException();
    static Base base = new Base();
    static volatile int rounds;
    static volatile boolean done;
    static int last;

    static void spin(RuntimeException second) {
        do {
            try {
                try { throw FIRST; } catch (RuntimeException first) { throw second; }
            } catch (RuntimeException caught) {
                last = base.number();
                rounds++;
            }
        } while (!done);
    }

    public static void main(String[] arguments) throws Exception {
        Thread spinner = Thread.ofPlatform().start(() -> spin(new RuntimeException()));
        while (rounds < 20_000_000) Thread.sleep(1);
        base = (Base) Class.forName("ThrowingLoop$Late").getDeclaredConstructor().newInstance();
        for (int before = rounds; rounds - before < 2 && spinner.isAlive(); ) Thread.sleep(1);
        done = true;
        spinner.join();
        System.out.println("goes on with " + last);
    }
}
