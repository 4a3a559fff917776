// Strings interned, most of them short-lived.
// arguments: 3000000
// interpreted: 300000

public class Interning {
    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        for (int i = 0; i < size; i++) sum += ("name" + (i % 4 == 0 ? i : i & 1023)).intern().length();
        System.out.println(sum);
    }
}
