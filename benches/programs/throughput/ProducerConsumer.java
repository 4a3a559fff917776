// Two threads: batches through a blocking queue, with totals under a monitor and a lock.
// arguments: 3400
// interpreted: 480

import java.util.Arrays;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.locks.ReentrantLock;

public class ProducerConsumer {
    record Batch(int id, int[] values) {}

    static final Batch END = new Batch(-1, new int[0]);

    static final class Totals {
        private final long[] buckets = new long[64];
        private final ReentrantLock lock = new ReentrantLock();
        private long batches;

        synchronized void add(int value) { buckets[value & 63] += value; }

        void count(int id) {
            lock.lock();
            try {
                batches += id;
            } finally {
                lock.unlock();
            }
        }

        synchronized long digest() { return Arrays.hashCode(buckets) + batches; }
    }

    static int scramble(int x) {
        for (int i = 0; i < 8; i++) x = (x ^ x >>> 15) * 0x2C1B3C6D + i;
        return x;
    }

    static void consume(BlockingQueue<Batch> queue, Totals totals) {
        try {
            for (Batch b = queue.take(); b != END; b = queue.take()) {
                for (int v : b.values()) totals.add(scramble(v));
                totals.count(b.id());
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    public static void main(String[] args) throws Exception {
        int scale = Integer.parseInt(args[0]);
        long checksum = 0;
        BlockingQueue<Batch> queue = new ArrayBlockingQueue<>(64);
        Totals totals = new Totals();
        Thread consumer = new Thread(() -> consume(queue, totals));
        consumer.start();
        for (int i = 0; i < scale * 100; i++) {
            int[] values = new int[100];
            for (int k = 0; k < values.length; k++) values[k] = scramble(i * 100 + k);
            totals.add(i);
            totals.count(1);
            queue.put(new Batch(i, values));
        }
        queue.put(END);
        consumer.join();
        checksum = totals.digest();
        System.out.println("checksum " + checksum);
    }
}
