// Short-lived allocation: small trees, persistent lists and temporary arrays.
// arguments: 6500
// interpreted: 1000

import java.util.Arrays;

public class ShortLived {
    record Tree(Tree left, Tree right, int value) {
        static Tree build(int depth, int value) {
            if (depth == 0) return new Tree(null, null, value);
            return new Tree(build(depth - 1, value * 2), build(depth - 1, value * 2 + 1), value);
        }

        Tree mirror() { return left == null ? this : new Tree(right.mirror(), left.mirror(), value + 1); }

        int fold() { return left == null ? value : left.fold() * 3 - right.fold() + value; }
    }

    record Cons(int head, Cons tail) {
        Cons reversedOdd() {
            Cons result = null;
            for (Cons c = this; c != null; c = c.tail) {
                if ((c.head & 1) == 1) result = new Cons(c.head / 2, result);
            }
            return result;
        }
    }

    static int lists(int seed) {
        Cons list = null;
        for (int i = 0; i < 2000; i++) list = new Cons(seed + i, list);
        int steps = 0;
        while (list != null) {
            steps += list.head();
            list = list.reversedOdd();
        }
        return steps;
    }

    static int pascal(int rows) {
        int[] row = {1};
        for (int r = 0; r < rows; r++) {
            int[] next = Arrays.copyOf(row, row.length + 1);
            for (int k = 1; k < next.length; k++) next[k] += row[k - 1];
            row = next;
        }
        return row[rows / 2];
    }

    public static void main(String[] args) {
        int scale = Integer.parseInt(args[0]);
        long checksum = 0;
        for (int i = 0; i < scale; i++) {
            for (int depth = 4; depth <= 12; depth += 2)
                checksum = checksum * 31 + Tree.build(depth, i).mirror().fold();
            checksum = checksum * 31 + lists(i) + pascal(40 + i % 20);
        }
        System.out.println("checksum " + checksum);
    }
}
