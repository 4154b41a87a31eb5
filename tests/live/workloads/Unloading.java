import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;

/** Runs Early, has it unloaded, and runs Later. Compiled with -g:none, the two have the same size, so
 * Later's methods take the same addresses. */
public class Unloading extends ClassLoader {
    public static class Early implements Runnable {
        public void run() { burn(100); }
    }

    public static class Later implements Runnable {
        public void run() { burn(1000); }
    }

    public static void burn(long milliseconds) {
        var clock = ManagementFactory.getThreadMXBean();
        long end = clock.getCurrentThreadCpuTime() + milliseconds * 1000000;
        while (clock.getCurrentThreadCpuTime() < end)
            for (int i = 0; i < 100000; i++) {}
    }

    void runClass(String name) throws Exception {
        byte[] code = Files.readAllBytes(Path.of("Unloading$" + name + ".class"));
        ((Runnable) defineClass(null, code, 0, code.length).getConstructor().newInstance()).run();
    }

    public static void main(String[] arguments) throws Exception {
        burn(1);
        new Unloading().runClass("Early");
        Thread.sleep(300);
        System.gc();
        System.gc();
        new Unloading().runClass("Later");
    }
}
