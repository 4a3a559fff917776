// Two threads that take turns through a monitor.
// arguments: 40000
// interpreted: 4000

public class WaitAndNotify {
    static int turn;

    static synchronized void play(int side, int rounds) {
        try {
            for (int i = 0; i < rounds; i++) {
                while (turn % 2 != side) WaitAndNotify.class.wait();
                turn++;
                WaitAndNotify.class.notify();
            }
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        Thread partner = new Thread(() -> play(1, size));
        partner.start();
        play(0, size);
        partner.join();
        sum += turn;
        System.out.println(sum);
    }
}
