// Short-lived platform threads.
// arguments: 10000
// interpreted: 1000

import java.util.concurrent.atomic.AtomicLong;

public class ThreadCreation {
    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        AtomicLong total = new AtomicLong();
        for (int round = 0; round < size / 10; round++) {
            Thread[] threads = new Thread[10];
            for (int i = 0; i < threads.length; i++) (threads[i] = new Thread(() -> total.addAndGet(new int[100].length))).start();
            for (Thread thread : threads) thread.join();
        }
        sum += total.get();
        System.out.println(sum);
    }
}
