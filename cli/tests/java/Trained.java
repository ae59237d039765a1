/** A call that meets two classes in the training run, and only one afterwards. */
public class Trained {
    interface Shape { int sides(); }

    static class Triangle implements Shape {
        public int sides() { return 3; }
    }

    static class Square implements Shape {
        public int sides() { return 4; }
    }

    /** Its guard against the branch fails in each run, so the cached profile has had a list of failed speculations. */
    static int sides(Shape shape, boolean isRare) {
        return isRare ? 0 : shape.sides();
    }

    public static void main(String[] arguments) throws Exception {
        Shape[] shapes = new Shape[arguments.length];
        for (int i = 0; i < shapes.length; i++) shapes[i] = (Shape) Class.forName("Trained$" + arguments[i]).getDeclaredConstructor().newInstance();
        int sum = 0;
        for (int i = 1; i <= 60_000; i++) sum += sides(shapes[i % shapes.length], i % 30_000 == 0);
        System.out.println(sum);
    }
}
