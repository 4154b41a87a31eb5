/** Throws one exception again and again, through a method that passes it on. */
public class Throwing {
    static final RuntimeException FAILURE = new RuntimeException();
    static int count;

    static void thrower(int n) {
        if (n % 3 != 0) throw FAILURE;
    }

    static void passer(int n) {
        try { thrower(n); } finally { count++; }
    }

    static void catcher(int n) {
        try { passer(n); } catch (RuntimeException e) { count++; }
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 2_000_000; i++) catcher(i);
        // Methods can be named only while the JVM lives, and the recorder may be behind on a busy machine.
        Thread.sleep(500);
    }
}
