/** A loop pauses after each small job. */
public class Sleep {
    static void backOff() throws InterruptedException {
        Thread.sleep(System.getenv("MENDED") == null ? 100 : 1);
    }

    public static void main(String[] arguments) throws InterruptedException {
        for (int job = 0; job < 8; job++) {
            backOff();
        }
    }
}
