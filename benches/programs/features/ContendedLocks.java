// Four threads that share a lock, a concurrent map and an adder.
// arguments: 3000000
// interpreted: 300000

import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.ReentrantLock;
import support.Parallel;

public class ContendedLocks {
    static final ReentrantLock LOCK = new ReentrantLock();
    static final ConcurrentHashMap<Integer, Integer> COUNTS = new ConcurrentHashMap<>();
    static final LongAdder ADDER = new LongAdder();
    static long total;

    static void add(int amount) {
        COUNTS.merge(amount & 255, 1, Integer::sum);
        ADDER.increment();
        LOCK.lock();
        try {
            total += amount;
        } finally {
            LOCK.unlock();
        }
    }

    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        Parallel.run(4, () -> {
            for (int i = 0; i < size; i++) add(i);
        });
        System.out.println(total + ADDER.sum() + COUNTS.get(7));
    }
}
