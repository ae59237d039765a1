/** Prints how much of the heap is taken while methods that allocate nothing get hot. */
public class HeapUse {
    static int mix(int hash, int x) { return hash * 31 + Integer.rotateLeft(x, hash); }

    static int sum(int[] numbers) {
        int hash = 0;
        for (int number : numbers) hash = mix(hash, number);
        return hash;
    }

    static long used() { return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory(); }

    public static void main(String[] arguments) {
        int[] numbers = new int[10];
        for (int i = 0; i < 20_000; i++) numbers[i % 10] = sum(numbers) + i;
        System.out.println(used());
    }
}
