/** Virtual threads that yield between bursts of work. One stays under the same callers, and one calls
 * the same ones over and over. The others change their callers, and say by their leaf which they are. */
public class Virtual {
    static volatile long sink;

    static void burn() { long x = sink; for (int i = 0; i < 100000; i++) x = x * 31 + (x >> 7) + i; sink = x; }
    static void forLeft() { long x = sink; for (int i = 0; i < 100000; i++) x = x * 33 + (x >> 7) + i; sink = x; }
    static void forRight() { long x = sink; for (int i = 0; i < 100000; i++) x = x * 35 + (x >> 7) + i; sink = x; }

    static long later() { return System.nanoTime() + 700_000_000; }

    static void query() {
        for (long end = later(); System.nanoTime() < end; burn()) Thread.yield();
    }

    static void service() { query(); sink++; }
    static void route() { service(); sink++; }
    static void request() { route(); sink++; }

    static void shared(boolean isLeft) {
        Thread.yield();
        if (isLeft) forLeft(); else forRight();
    }

    static void between(boolean isLeft, long round) { shared(isLeft); sink += round; }
    static void left(long round) { between(true, round); sink++; }
    static void right(long round) { between(false, round); sink++; }

    static void alternate() {
        var random = new java.util.Random(1);
        for (long end = later(), round = 0; System.nanoTime() < end; round++)
            if (random.nextBoolean()) left(round); else right(round);
    }

    static void work() { long x = sink; for (int i = 0; i < 100000; i++) x = x * 37 + (x >> 7) + i; sink = x; }
    static void step(long round) { Thread.yield(); work(); sink += round; }
    static void stage(long round) { step(round); sink++; }
    static void job(long round) { stage(round); sink++; }

    static void repeat() {
        for (long end = later() + 500_000_000, round = 0; System.nanoTime() < end; round++) job(round);
    }

    static class Lopsided {
        static void shared(boolean isLeft) {
            if (isLeft) java.util.concurrent.locks.LockSupport.parkNanos(15_000_000); else Thread.yield();
            if (!isLeft) for (int i = 0; i < 3; i++) forRight();
        }

        static void between(boolean isLeft, long round) { shared(isLeft); sink += round; }
        static void left(long round) { between(true, round); sink++; }
        static void right(long round) { between(false, round); sink++; }

        /** It is nearly always parked on the left, and does its work on the right. */
        static void run() {
            for (long end = later(), round = 0; System.nanoTime() < end; round++) {
                left(round);
                right(round);
            }
        }
    }

    public static void main(String[] args) throws Exception {
        Thread.ofVirtual().start(Virtual::request).join();
        Thread.ofVirtual().start(Virtual::alternate).join();
        Thread.ofVirtual().start(Virtual::repeat).join();
        Thread.ofVirtual().start(Lopsided::run).join();
        // Methods can be named only while the JVM lives, and the recorder may be behind on a busy machine.
        Thread.sleep(300);
    }
}
