import java.lang.management.ManagementFactory;
import java.util.zip.Deflater;

/** Spends the given milliseconds of CPU time at the end of known chains of calls. */
public class Chain {
    static int sink;

    static int leaf(int sum, long[] unused, String name) {
        for (int i = 0; i < 20000; i++) sum = sum * 31 + i;
        return sum;
    }

    static int inner(int sum) {
        return leaf(sum, null, "") + 1;
    }

    static int outer(int sum) {
        return inner(sum) + 1;
    }

    static void compress(Deflater deflater, byte[] bytes) {
        deflater.reset();
        deflater.setInput(bytes);
        deflater.finish();
        sink += deflater.deflate(new byte[1000]);
    }

    public static void main(String[] args) throws InterruptedException {
        var threads = ManagementFactory.getThreadMXBean();
        long time = Long.parseLong(args[0]) * 1_000_000;
        for (long end = threads.getCurrentThreadCpuTime() + time; threads.getCurrentThreadCpuTime() < end; )
            for (int i = 0; i < 20; i++) sink = outer(sink);
        var deflater = new Deflater();
        for (long end = threads.getCurrentThreadCpuTime() + time / 2; threads.getCurrentThreadCpuTime() < end; )
            compress(deflater, new byte[100000]);
        // Methods can be named only while the JVM lives, and the recorder may be behind on a busy machine.
        Thread.sleep(500);
    }
}
