// Sorting numbers and objects, and a priority queue.
// arguments: 20
// interpreted: 2

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Random;

public class Sorting {
    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        Random random = new Random(1);
        for (int round = 0; round < size; round++) {
            int[] numbers = random.ints(200_000).toArray();
            List<String> words = new ArrayList<>();
            PriorityQueue<Integer> queue = new PriorityQueue<>();
            for (int i = 0; i < 30_000; i++) {
                words.add(Integer.toString(numbers[i], 36));
                queue.add(numbers[i]);
            }
            Arrays.sort(numbers);
            words.sort(Comparator.comparingInt(String::length).thenComparing(Comparator.naturalOrder()));
            while (queue.size() > 1) queue.poll();
            sum += numbers[1000] + words.get(1000).hashCode() + queue.peek();
        }
        System.out.println(sum);
    }
}
