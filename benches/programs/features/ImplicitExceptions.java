// Null references, bad indices, bad casts and division by zero, caught where they happen.
// arguments: 3000000
// interpreted: 300000

public class ImplicitExceptions {
    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        Object[] things = {"text", null, 7, new int[1]};
        for (int i = 0; i < size; i++) {
            try {
                sum += ((String) things[i % 5]).length() / (i & 1);
            } catch (NullPointerException | ClassCastException | ArithmeticException | ArrayIndexOutOfBoundsException e) {
                sum += 2;
            }
        }
        System.out.println(sum);
    }
}
