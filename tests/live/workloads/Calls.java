/** Spends the given milliseconds in methods so short that most of the time goes to calling them. */
public class Calls {
    static int leaf(int n) { return n + 1; }
    static int middle(int n) { return leaf(n) + leaf(n + 1); }

    /** Its operands need more room than its callee's frame. */
    static int outer(int n) {
        return middle(n) + (n ^ (n + (n ^ (n + (n ^ (n + (n ^ (n + (n ^ (n + (n ^ (n + (n ^ (n + (n ^ (n
            + (n ^ (n + (n ^ (n + (n ^ (n + (n ^ (n + (n ^ (n + (n ^ (n + (n ^ (n + 1))))))))))))))))))))))))))))));
    }

    public static void main(String[] args) throws InterruptedException {
        int sum = 0;
        for (long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000; System.nanoTime() < end; )
            for (int i = 0; i < 10000; i++) sum += outer(i);
        // Methods can be named only while the JVM lives, and the recorder may be behind on a busy machine.
        Thread.sleep(500);
    }
}
