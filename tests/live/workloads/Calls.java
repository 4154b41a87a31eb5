import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Calls MS [CPU_MS] spends MS milliseconds in methods so short that most of the time goes to calling
 * them, and does so again until it has had CPU_MS of CPU time.
 */
public class Calls {
    static int leaf(int n) { return n + 1; }
    static int middle(int n) { return leaf(n) + leaf(n + 1); }

    /** Its operands need more room than its callee's frame. */
    static int outer(int n) {
        return middle(n) + (n ^ (n + (n ^ (n + (n ^ (n + (n ^ (n + (n ^ (n + (n ^ (n + (n ^ (n + (n ^ (n
            + (n ^ (n + (n ^ (n + (n ^ (n + (n ^ (n + (n ^ (n + (n ^ (n + (n ^ (n + 1))))))))))))))))))))))))))))));
    }

    static long userMilliseconds() throws Exception {
        return 10 * Long.parseLong(Files.readString(Path.of("/proc/thread-self/stat")).split(" ")[13]);
    }

    public static void main(String[] args) throws Exception {
        int sum = 0;
        do {
            for (long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000; System.nanoTime() < end; )
                for (int i = 0; i < 10000; i++) sum += outer(i);
        } while (args.length > 1 && userMilliseconds() < Long.parseLong(args[1]));
        // Methods can be named only while the JVM lives, and the recorder may be behind on a busy machine.
        Thread.sleep(500);
    }
}
