/** Compares short strings, for which the compiled code pushes a register. */
public class Compare {
    static int compareAll(String[] words) {
        int sum = 0;
        for (int i = 1; i < words.length; i++) sum += words[i].compareTo(words[i - 1]);
        return sum;
    }

    public static void main(String[] args) {
        String[] words = new String[1000];
        for (int i = 0; i < words.length; i++) words[i] = Integer.toString(1000000 + i);
        int sum = 0;
        for (int round = 0; round < 50000; round++) sum += compareAll(words);
        System.out.println(sum);
    }
}
