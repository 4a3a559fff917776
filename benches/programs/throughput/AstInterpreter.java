// Megamorphic dispatch: a tree-walking interpreter runs generated programs.
// arguments: 980
// interpreted: 680

import java.util.ArrayList;
import java.util.List;
import java.util.Random;

public class AstInterpreter {
    interface Node {
        long eval(long[] vars);
    }

    record Constant(long value) implements Node {
        public long eval(long[] vars) { return value; }
    }

    record Variable(int slot) implements Node {
        public long eval(long[] vars) { return vars[slot]; }
    }

    record Add(Node left, Node right) implements Node {
        public long eval(long[] vars) { return left.eval(vars) + right.eval(vars); }
    }

    record Multiply(Node left, Node right) implements Node {
        public long eval(long[] vars) { return left.eval(vars) * right.eval(vars); }
    }

    record Mix(Node left, Node right) implements Node {
        public long eval(long[] vars) { return left.eval(vars) ^ (right.eval(vars) >>> 7); }
    }

    record Choose(Node test, Node yes, Node no) implements Node {
        public long eval(long[] vars) { return (test.eval(vars) & 4) == 0 ? yes.eval(vars) : no.eval(vars); }
    }

    record Assign(int slot, Node value) implements Node {
        public long eval(long[] vars) { return vars[slot] += value.eval(vars); }
    }

    record Repeat(int times, List<Node> body) implements Node {
        public long eval(long[] vars) {
            long last = 0;
            for (int i = 0; i < times; i++) {
                for (Node n : body) last = n.eval(vars);
            }
            return last;
        }
    }

    static Node generate(Random random, int depth) {
        if (depth == 0)
            return random.nextBoolean() ? new Constant(random.nextInt(99) + 1) : new Variable(random.nextInt(8));
        Node a = generate(random, depth - 1), b = generate(random, random.nextInt(depth));
        switch (random.nextInt(4)) {
            case 0: return new Add(a, b);
            case 1: return new Multiply(a, b);
            case 2: return new Mix(a, b);
            default: return new Choose(a, b, generate(random, depth - 1));
        }
    }

    public static void main(String[] args) {
        int scale = Integer.parseInt(args[0]);
        long checksum = 0;
        Random random = new Random(1);
        List<Node> statements = new ArrayList<>();
        for (int i = 0; i < 16; i++) statements.add(new Assign(i % 8, generate(random, 6)));
        Node program = new Repeat(100, statements);
        long[] vars = new long[8];
        for (int i = 0; i < scale; i++) {
            vars[i % 8] ^= i;
            checksum = checksum * 31 + program.eval(vars);
        }
        System.out.println("checksum " + checksum);
    }
}
