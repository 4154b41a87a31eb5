/** The live data nearly fill the heap, so a little garbage causes one full collection after another. */
public class Collector {
    static Object[] cache;
    static volatile byte[] page;

    static void renderPages() {
        for (int i = 0; i < 200; i++) {
            page = new byte[1 << 20];
        }
    }

    public static void main(String[] arguments) {
        int entries = System.getenv("MENDED") == null ? 2_100_000 : 10_000;
        for (int i = 0; i < entries; i++) {
            cache = new Object[] {cache};
        }
        renderPages();
    }
}
