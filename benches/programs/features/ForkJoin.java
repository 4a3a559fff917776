// Recursive tasks and chains of futures.
// arguments: 100
// interpreted: 10

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.RecursiveTask;

public class ForkJoin {
    static class Count extends RecursiveTask<Integer> {
        final int depth;

        Count(int depth) {
            this.depth = depth;
        }

        @Override
        protected Integer compute() {
            if (depth < 2) return depth;
            var first = new Count(depth - 1).fork();
            return new Count(depth - 2).compute() + first.join();
        }
    }

    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        for (int round = 0; round < size; round++) {
            sum += ForkJoinPool.commonPool().invoke(new Count(24));
            CompletableFuture<Integer> chain = CompletableFuture.completedFuture(round);
            for (int i = 0; i < 2000; i++) chain = chain.thenApplyAsync(value -> value + 1, ForkJoinPool.commonPool());
            sum += chain.join();
        }
        System.out.println(sum);
    }
}
