/** Hot methods that lean on other classes, which the test then changes. */
public class Main {
    static final int FACTOR = Integer.getInteger("factor", 1);
    static final long SECRET = Long.getLong("secret", 0);
    static final Shape FAVOURITE = Boolean.getBoolean("round") ? new Shape() {} : new Square();

    static int viaHelper(int x) {
        return Helper.apply(x) + 1;
    }

    static int viaHierarchy(Shape shape) {
        return shape.corners();
    }

    static int viaFields(Square square) {
        return square.side;
    }

    static long viaConstants(int x) {
        return x * FACTOR + FAVOURITE.corners() + SECRET;
    }

    static int viaLateClass(int x) {
        return x < 1500 ? 0 : Late.next();
    }

    public static void main(String[] args) throws Exception {
        // The cache is not opened in a run's first milliseconds.
        Thread.sleep(30);
        Shape shape = new Square();
        long[] sums = new long[5];
        for (int i = 0; i < 3000; i++) {
            if (i == 2000 && args.length > 0) shape = (Shape) Class.forName(args[0]).getDeclaredConstructor().newInstance();
            sums[0] += viaHelper(i);
            sums[1] += viaHierarchy(shape);
            sums[2] += viaFields(new Square());
            sums[3] += viaConstants(i);
            sums[4] += viaLateClass(i);
        }
        System.out.println("result " + java.util.Arrays.toString(sums) + " " + Log.text);
    }
}

class Log {
    static String text = "";
}

class Helper {
    static int apply(int x) {
        return x * 2;
    }
}

abstract class Shape {
    // fields
    int corners() {
        return 0;
    }
}

class Square extends Shape {
    int side = 3;

    @Override
    int corners() {
        return 4;
    }
}

class Triangle extends Shape {
    @Override
    int corners() {
        return 3;
    }
}

class Late {
    static int count = 100;

    static {
        Log.text += "initialised";
    }

    static int next() {
        return count++;
    }
}
