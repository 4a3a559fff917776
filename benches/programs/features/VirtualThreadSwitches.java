// Virtual threads that hand values on through queues, some frames deep.
// arguments: 20000
// interpreted: 2000
// jdks: 21 25

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;

public class VirtualThreadSwitches {
    static void relay(int depth, int count, BlockingQueue<Integer> from, BlockingQueue<Integer> to) {
        try {
            if (depth > 0) relay(depth - 1, count, from, to);
            else for (int i = 0; i < count; i++) to.put(from == null ? i : from.take() + 1);
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        List<BlockingQueue<Integer>> queues = new ArrayList<>();
        for (int i = 0; i <= 50; i++) queues.add(new ArrayBlockingQueue<>(i == 50 ? size : 1));
        for (int i = 0; i < 50; i++) {
            BlockingQueue<Integer> from = queues.get(i), to = queues.get(i + 1);
            Thread.startVirtualThread(() -> relay(20, size, from, to));
        }
        Thread source = Thread.startVirtualThread(() -> relay(0, size, null, queues.get(0)));
        source.join();
        for (int i = 0; i < size; i++) sum += queues.get(50).take();
        System.out.println(sum);
    }
}
