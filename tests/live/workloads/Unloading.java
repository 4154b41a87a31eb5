import java.nio.file.Files;
import java.nio.file.Path;

/** Loads, runs and unloads Early and Later in turns, each under the method of its own name, and then
 * stays in Later. Compiled with -g:none the two have one size, and so take each other's addresses. */
public class Unloading extends ClassLoader {
    public static volatile long end;

    public static class Early implements Runnable {
        public void run() {
            while (System.nanoTime() < end)
                for (int i = 0; i < 100000 && end != 0; i++) {}
        }
    }

    public static class Later implements Runnable {
        public void run() {
            while (System.nanoTime() < end)
                for (int i = 0; i < 100000 && end != 0; i++) {}
        }
    }

    Runnable load(String name, long milliseconds) throws Exception {
        System.gc();
        System.gc();
        byte[] code = Files.readAllBytes(Path.of("Unloading$" + name + ".class"));
        Object loaded = defineClass(null, code, 0, code.length).getConstructor().newInstance();
        end = System.nanoTime() + milliseconds * 1000000;
        return (Runnable) loaded;
    }

    static void early(long milliseconds) throws Exception { new Unloading().load("Early", milliseconds).run(); }
    static void later(long milliseconds) throws Exception { new Unloading().load("Later", milliseconds).run(); }

    static void steady() {
        while (!isDone)
            for (int i = 0; i < 100000 && end != 1; i++) {}
    }

    static volatile boolean isDone;

    /** Makes and frees code for that long. A class lives for a few milliseconds, or less. */
    static void churn(long milliseconds) throws Exception {
        var random = new java.util.Random(1);
        for (long stop = System.nanoTime() + milliseconds * 1000000; System.nanoTime() < stop;)
            if (random.nextBoolean()) early(random.nextInt(8)); else later(random.nextInt(8));
    }

    /** With "steady", it unloads a class every few milliseconds, beside a thread that stays. */
    public static void main(String[] arguments) throws Exception {
        if (arguments.length > 1) {
            churn(Long.parseLong(arguments[1]));
            later(300);
            return;
        }
        if (arguments.length > 0) {
            new Thread(Unloading::steady).start();
            for (long stop = System.nanoTime() + 3500000000L; System.nanoTime() < stop;)
                early(10);
            isDone = true;
            return;
        }
        for (int round = 0; round < 5; round++) {
            early(40);
            later(40);
        }
        early(40);
        later(1000);
    }
}
