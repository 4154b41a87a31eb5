/** Eight threads call a slow service while they hold one monitor. */
public class Monitor {
    static final Object shared = new Object();

    static void refresh(Object monitor) {
        synchronized (monitor) {
            try {
                Thread.sleep(100);
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        Thread[] threads = new Thread[8];
        for (int i = 0; i < threads.length; i++) {
            threads[i] = new Thread() {
                @Override
                public void run() {
                    refresh(System.getenv("MENDED") == null ? shared : this);
                }
            };
            threads[i].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
    }
}
