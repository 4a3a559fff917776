// Four threads that compete for one monitor.
// arguments: 5000000
// interpreted: 500000

public class ContendedMonitors {
    static long total;

    static synchronized void add(int amount) {
        total += amount;
    }

    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        Thread[] threads = new Thread[4];
        for (int t = 0; t < threads.length; t++) {
            threads[t] = new Thread(() -> {
                for (int i = 0; i < size; i++) add(i);
            });
            threads[t].start();
        }
        for (Thread thread : threads) thread.join();
        sum += total;
        System.out.println(sum);
    }
}
