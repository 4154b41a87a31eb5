/** Runs Chain or Calls without end, and prints a line once its hot methods have been compiled. */
public class Again {
    public static void main(String[] args) throws Exception {
        for (int round = 0; ; round++) {
            if (args[0].equals("Chain")) Chain.main(new String[] {"200", "no pause"});
            else Calls.main(new String[] {"200", "no pause"});
            if (round == 2) System.out.println("warm");
        }
    }
}
