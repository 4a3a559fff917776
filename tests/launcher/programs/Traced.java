public class Traced {
    static long halve(long amount, int parts) {
        return amount / parts;
    }

    static String share(int[] parts) {
        try {
            return "each\n" + halve(9, parts.length);
        } catch (ArithmeticException none) {
            return null;
        }
    }

    public static void main(String[] args) {
        share(new int[2]);
        share(new int[0]);
    }
}
