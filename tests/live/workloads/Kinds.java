import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** A method for each way to wait. */
public class Kinds {
    interface Job {
        void run() throws Exception;
    }

    static final ReentrantLock held = new ReentrantLock();

    static Thread start(Job job) {
        Thread thread = new Thread(() -> {
            try {
                job.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        });
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void locks() { held.lock(); }
    static void enters() { synchronized (Kinds.class) { } }
    static void takes() throws Exception { new LinkedBlockingQueue<>().take(); }
    static void parks() { LockSupport.parkNanos(500_000_000); }
    static void naps() throws Exception { Thread.sleep(500); }
    static void joins(Thread thread) throws Exception { thread.join(); }

    static void allocates() {
        Object[] live = new Object[1_000_000];
        for (int i = 0; i < 6_000_000; i++)
            live[i % live.length] = new int[4];
    }

    public static synchronized void main(String[] arguments) throws Exception {
        held.lock();
        start(Kinds::locks);
        start(Kinds::enters);
        start(Kinds::takes);
        start(Kinds::parks);
        joins(start(Kinds::naps));
        allocates();
        System.exit(0);
    }
}
