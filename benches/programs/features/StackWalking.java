// Finding callers, as loggers do.
// arguments: 200000
// interpreted: 20000

public class StackWalking {
    static int descend(int depth, int round) {
        if (depth > 0) return descend(depth - 1, round);
        if (round % 8 == 0) return new Throwable().getStackTrace()[1].getLineNumber();
        return StackWalker.getInstance().walk(frames -> frames.skip(2).findFirst()).orElseThrow().getMethodName().length();
    }

    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        for (int i = 0; i < size; i++) sum += descend(30, i);
        System.out.println(sum);
    }
}
