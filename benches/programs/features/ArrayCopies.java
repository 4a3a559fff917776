// Copies, clones and fills of small and large arrays, and arrays of arrays.
// arguments: 100000
// interpreted: 10000

import java.util.Arrays;

public class ArrayCopies {
    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        Object[] objects = new Object[4000];
        long[] longs = new long[2000];
        for (int round = 0; round < size; round++) {
            Arrays.fill(objects, 0, 500, "text");
            System.arraycopy(objects, 0, objects, 1, objects.length - 1);
            Arrays.fill(longs, round);
            sum += longs.clone()[7] + Arrays.copyOf(objects, 600, String[].class).length + (new int[8][8][4])[round & 7].length;
        }
        System.out.println(sum);
    }
}
