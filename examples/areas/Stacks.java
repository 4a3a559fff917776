// A stack overflow is an ordinary error, and a larger stack goes deeper.
// stress: never

public class Stacks {
    static int depth;

    static void descend() {
        depth++;
        descend();
    }

    static int depthWith(long stackSize) throws InterruptedException {
        depth = 0;
        Thread thread = new Thread(null, () -> {
            try {
                descend();
            } catch (StackOverflowError e) {
                System.out.println(e + " with " + (stackSize >> 10) + " KB");
            }
        }, "diver", stackSize);
        thread.start();
        thread.join();
        return depth;
    }

    public static void main(String[] args) throws InterruptedException {
        int shallow = depthWith(256 << 10), deep = depthWith(16 << 20);
        System.out.println("the larger stack went over four times as deep: " + (deep > 4 * shallow));
    }
}
