/** A method that inlining makes much larger. An argument is the milliseconds to rest before and after. */
public class Growing {
    static int part(int x, int[] table) {
        int sum = 0;
        for (int i = 0; i < table.length; i++) {
            if ((x & 1) == 0) sum += table[i] * x; else sum ^= table[i] >> 1;
            if (sum % 3 == 0) x += 7;
        }
        return sum;
    }

    static int whole(int x, int[] table) {
        x += part(x, table) + part(x + 1, table) + part(x + 2, table);
        return x + part(x + 3, table) + part(x + 4, table) + part(x + 5, table);
    }

    public static void main(String[] arguments) throws InterruptedException {
        // HotSpot counts no compiler thread as idle in its first second.
        long rest = arguments.length > 0 ? Long.parseLong(arguments[0]) : 0;
        Thread.sleep(rest);
        int[] table = {3, 1, 4, 1, 5};
        int hash = 0;
        for (int i = 0; i < 20_000; i++) hash = hash * 31 + whole(i, table);
        System.out.println(hash);
        Thread.sleep(rest);
    }
}
