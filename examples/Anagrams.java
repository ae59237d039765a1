import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Groups made-up words by their letters, several times over. The rounds get quicker as Sargasso compiles the hot methods. */
public class Anagrams {
    public static void main(String[] arguments) {
        List<String> words = makeWords(200_000);
        for (int round = 1; round <= 8; round++) {
            long start = System.nanoTime();
            Map<String, List<String>> groups =
                    words.stream().distinct().collect(Collectors.groupingBy(Anagrams::sorted, TreeMap::new, Collectors.toList()));
            List<String> largest = groups.values().stream().max(Comparator.comparingInt(List::size)).orElseThrow();
            System.out.printf("round %d: %d groups, the largest has %d words such as \"%s\" (%d ms)%n",
                    round, groups.size(), largest.size(), largest.getFirst(), (System.nanoTime() - start) / 1_000_000);
        }
    }

    static String sorted(String word) {
        char[] letters = word.toCharArray();
        Arrays.sort(letters);
        return new String(letters);
    }

    static List<String> makeWords(int count) {
        Random random = new Random(25);
        List<String> words = new ArrayList<>();
        while (words.size() < count) {
            StringBuilder word = new StringBuilder();
            for (int syllables = 2 + random.nextInt(3); syllables > 0; syllables--) {
                word.append("bdgklmnrst".charAt(random.nextInt(10))).append("aeiou".charAt(random.nextInt(5)));
            }
            words.add(word.toString());
        }
        return words;
    }
}
