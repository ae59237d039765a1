/** Calls a method whose only implementation stops being the only one. */
public class Hierarchy {
    interface Part { int weight(); }
    static class Light implements Part { public int weight() { return 1; } }
    static class Heavy implements Part { public int weight() { return 1000; } }
    static class Later { static Object make() { return new Heavy(); } }

    static int weigh(Part part) { return part.weight() + (part instanceof Light ? 1 : 0); }

    public static void main(String[] arguments) {
        Part light = new Light();
        long before = 0, after = 0;
        for (int i = 0; i < 30_000; i++) before += weigh(light);
        Part heavy = (Part) Later.make();
        for (int i = 0; i < 60_000; i++) after += i % 2 == 0 ? weigh(heavy) : weigh(light) - 1;
        System.out.println(before + " " + after);
    }
}
