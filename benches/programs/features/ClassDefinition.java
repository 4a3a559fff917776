// Classes defined, run once and dropped, each by a loader of its own.
// arguments: 20000
// interpreted: 2000

import java.util.List;
import java.util.function.IntUnaryOperator;

public class ClassDefinition {
    public static class Plugin implements IntUnaryOperator {
        static final List<Integer> WEIGHTS = List.of(1, 2, 3);

        @Override
        public int applyAsInt(int value) {
            int total = 0;
            for (int weight : WEIGHTS) total += weight * value;
            return total;
        }
    }

    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        byte[] bytes = ClassDefinition.class.getResourceAsStream("ClassDefinition$Plugin.class").readAllBytes();
        for (int i = 0; i < size; i++) {
            Class<?> type = new ClassLoader(null) {
                Class<?> define() {
                    return defineClass(null, bytes, 0, bytes.length);
                }
            }.define();
            sum += ((IntUnaryOperator) type.getConstructor().newInstance()).applyAsInt(i);
        }
        System.out.println(sum);
    }
}
