// Exceptions thrown through a hundred frames with `finally` blocks; some traces are read.
// arguments: 30000
// interpreted: 3000

public class DeepExceptions {
    static int unwound;

    static int descend(int depth) {
        if (depth == 0) throw new IllegalStateException("bottom");
        if (depth % 10 != 0) return descend(depth - 1) + 1;
        try {
            return descend(depth - 1) + 2;
        } finally {
            unwound++;
        }
    }

    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        for (int i = 0; i < size; i++) {
            try {
                descend(100);
            } catch (IllegalStateException e) {
                sum += i % 10 == 0 ? e.getStackTrace().length : unwound;
            }
        }
        System.out.println(sum);
    }
}
