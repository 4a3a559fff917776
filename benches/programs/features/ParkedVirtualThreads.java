// Virtual threads that are all parked at once.
// arguments: 1000000
// interpreted: 100000
// jdks: 21 25

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;

public class ParkedVirtualThreads {
    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        CountDownLatch parked = new CountDownLatch(size), release = new CountDownLatch(1);
        AtomicLong total = new AtomicLong();
        Thread[] threads = new Thread[size];
        for (int i = 0; i < size; i++) {
            int number = i;
            threads[i] = Thread.startVirtualThread(() -> {
                parked.countDown();
                try {
                    release.await();
                } catch (InterruptedException e) {
                    throw new AssertionError(e);
                }
                total.addAndGet(number);
            });
        }
        parked.await();
        release.countDown();
        for (Thread thread : threads) thread.join();
        sum += total.get();
        System.out.println(sum);
    }
}
