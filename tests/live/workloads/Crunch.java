import java.lang.management.ManagementFactory;

/** Spends half a second of CPU time in a compiled method, and prints its pid. */
public class Crunch {
    static int crunchNumbers(int sum) {
        for (int i = 0; i < 3000000; i++) sum = sum * 31 + i;
        return sum;
    }

    public static void main(String[] args) {
        var threads = ManagementFactory.getThreadMXBean();
        long end = threads.getCurrentThreadCpuTime() + 500_000_000;
        int result = 0;
        while (threads.getCurrentThreadCpuTime() < end) result = crunchNumbers(result);
        System.out.println(ProcessHandle.current().pid() + " " + result);
    }
}
