// Four threads that compete for one monitor.
// arguments: 5000000
// interpreted: 500000

import support.Parallel;

public class ContendedMonitors {
    static long total;

    static synchronized void add(int amount) {
        total += amount;
    }

    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        Parallel.run(4, () -> {
            for (int i = 0; i < size; i++) add(i);
        });
        System.out.println(total);
    }
}
