// Three pipelines of ints, which share the JDK's loops and so their profiles.
// arguments: 10000
// interpreted: 300

import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;

public class PrimitiveStreams {
    public static void main(String[] args) {
        int[] data = new Random(1).ints(10_000, 0, 1000).toArray();
        long sum = 0;
        for (int round = Integer.parseInt(args[0]); round > 0; round--) {
            sum += IntStream.range(0, data.length).filter(x -> x % 3 != 0).map(x -> x * x).sum();
            sum += Arrays.stream(data).mapToLong(x -> x + 1).sum() + IntStream.of(data).filter(x -> x > 500).count();
        }
        System.out.println(sum);
    }
}
