import java.io.File;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;

/** Repeats a step on several threads, and fails on a wrong answer or on anything that keeps growing. */
final class Soak {
    interface Step {
        void take(Random random) throws Exception;
    }

    private static final int SAMPLES = 20;
    private static final List<String> VITALS = List.of("resident KB", "heap KB", "Metaspace KB", "code KB", "threads", "descriptors");
    /** By how much each may grow in the second half, beyond a tenth. */
    private static final long[] SLACK = {8192, 4096, 1024, 1024, 4, 8};
    private static final AtomicLong STEPS = new AtomicLong();

    static void expect(Object expected, Object actual) {
        if (!expected.equals(actual)) {
            throw new AssertionError("expected " + expected + ", got " + actual);
        }
    }

    static void repeat(int threads, long pauseMillis, Step step) {
        for (int n = 0; n < threads; n++) {
            Random random = new Random(n);
            new Thread(() -> {
                try {
                    for (; ; STEPS.incrementAndGet()) {
                        step.take(random);
                        Thread.sleep(pauseMillis);
                    }
                } catch (Throwable failure) {
                    failure.printStackTrace();
                    Runtime.getRuntime().halt(1);
                }
            }).start();
        }
    }

    private static long pools(String part) {
        return ManagementFactory.getMemoryPoolMXBeans().stream().filter(pool -> pool.getName().contains(part))
                .mapToLong(pool -> pool.getUsage().getUsed() >> 10).sum();
    }

    private static long[] sample() throws Exception {
        long resident = Long.parseLong(Files.readString(Path.of("/proc/self/statm")).split(" ")[1]) * 4;
        System.gc();
        return new long[] {resident, ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() >> 10,
            pools("Metaspace"), pools("Code"), new File("/proc/self/task").list().length, new File("/proc/self/fd").list().length};
    }

    /** Ends the process after that time. */
    static void watch(long seconds) throws Exception {
        List<long[]> samples = new ArrayList<>();
        System.out.println("steps " + VITALS);
        while (samples.size() < SAMPLES) {
            Thread.sleep(seconds * 1000 / SAMPLES);
            samples.add(sample());
            System.out.println(STEPS + " " + java.util.Arrays.toString(samples.get(samples.size() - 1)));
        }
        List<String> growing = VITALS.stream().filter(name -> {
            int index = VITALS.indexOf(name);
            long[] values = samples.stream().mapToLong(sample -> sample[index]).toArray();
            long earlier = java.util.Arrays.stream(values, 0, SAMPLES / 2).max().orElseThrow();
            return java.util.Arrays.stream(values, SAMPLES - 3, SAMPLES).min().orElseThrow() > earlier * 11 / 10 + SLACK[index];
        }).toList();
        System.out.println(growing.isEmpty() ? "flat" : "growing: " + growing);
        Runtime.getRuntime().halt(growing.isEmpty() ? 0 : 1);
    }
}
