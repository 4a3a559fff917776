// Records as keys, and pattern switches over a sealed hierarchy.
// arguments: 5000000
// interpreted: 500000
// jdks: 21 25

import java.util.HashMap;
import java.util.Map;

public class Patterns {
    sealed interface Shape {}

    record Circle(int radius) implements Shape {}

    record Box(int width, int height) implements Shape {}

    record Named(String name, Shape shape) implements Shape {}

    static int area(Shape shape) {
        return switch (shape) {
            case Circle(int radius) -> 3 * radius * radius;
            case Box box when box.width() == 0 -> -1;
            case Box(int width, int height) -> width * height;
            case Named(String name, Shape inner) -> name.length() + area(inner);
        };
    }

    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        Map<Shape, Integer> seen = new HashMap<>();
        for (int i = 0; i < size; i++) {
            Shape shape = i % 3 == 0 ? new Circle(i & 63) : i % 3 == 1 ? new Box(i & 7, i & 31) : new Named("n", new Circle(i & 3));
            sum += area(shape) + seen.merge(shape, 1, Integer::sum);
        }
        System.out.println(sum);
    }
}
