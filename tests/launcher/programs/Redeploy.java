import java.lang.management.ManagementFactory;
import java.util.function.IntUnaryOperator;

/** Runs a class in one loader after another, and says how much of the code cache each round keeps. */
public class Redeploy {
    public static class Work implements IntUnaryOperator {
        static final int[] WEIGHTS = {1, 2, 3};

        public int applyAsInt(int count) {
            int sum = 0;
            for (int i = 0; i < count; i++) sum += i * WEIGHTS[i % 3];
            return sum;
        }
    }

    static long deploy(byte[] bytes, int rounds) throws Exception {
        long sum = 0;
        for (int round = 0; round < rounds; round++) {
            Class<?> copy = new ClassLoader(Redeploy.class.getClassLoader()) {
                Class<?> define() {
                    return defineClass("Redeploy$Work", bytes, 0, bytes.length);
                }
            }.define();
            IntUnaryOperator work = (IntUnaryOperator) copy.getConstructor().newInstance();
            for (int call = 0; call < 10; call++) sum += work.applyAsInt(10);
        }
        return sum;
    }

    static long codeBytes() {
        return ManagementFactory.getMemoryPoolMXBeans().stream()
                .filter(pool -> pool.getName().equals("CodeCache"))
                .findAny().orElseThrow().getUsage().getUsed();
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes = Redeploy.class.getResourceAsStream("Redeploy$Work.class").readAllBytes();
        for (int warmUp = 0; warmUp < 10; warmUp++) codeBytes();
        System.out.println("sum " + deploy(bytes, 200));
        long before = codeBytes();
        System.gc();
        System.out.println("freed " + (before - codeBytes() >= 200 * 64));
    }
}
