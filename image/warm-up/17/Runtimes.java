import java.lang.invoke.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;

/** Reflection, handles and concurrency, on one thread. */
class Runtimes {
    public volatile int count;

    public Runtimes() {}

    public String describe(String prefix) {
        return prefix;
    }

    static void run() throws Throwable {
        Class<?> type = Class.forName("Runtimes");
        Runtimes made = (Runtimes) type.getDeclaredConstructor().newInstance();
        WarmUp.use(type.getMethod("describe", String.class).invoke(made, "a"), type.getField("count").get(made));
        WarmUp.use(type.getDeclaredMethods(), type.getDeclaredFields(), type.getMethods()[0].toString(), type.getPackageName());
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        WarmUp.use((String) lookup.findVirtual(type, "describe", MethodType.methodType(String.class, String.class)).invoke(made, "a"));
        WarmUp.use(lookup.findVarHandle(type, "count", int.class).compareAndSet(made, 0, 1));
        var connection = type.getResource("/sources.txt").openConnection();
        connection.setUseCaches(false);
        try (var sources = connection.getInputStream()) {
            WarmUp.use(sources.read(), type.getResource("absent"));
        }

        WarmUp.use(new AtomicInteger().incrementAndGet(), new AtomicLong().addAndGet(1), new AtomicBoolean().compareAndSet(false, true));
        WarmUp.use(new AtomicReference<>("a").updateAndGet(text -> text), ThreadLocal.withInitial(() -> 1).get(), TimeUnit.SECONDS.toMillis(1));
        Lock lock = new ReentrantLock();
        lock.lock();
        lock.newCondition().signalAll();
        lock.unlock();
        CountDownLatch latch = new CountDownLatch(1);
        latch.countDown();
        latch.await();
        BlockingQueue<Integer> queue = new LinkedBlockingQueue<>();
        queue.put(1);
        FutureTask<Integer> task = new FutureTask<>(queue::take);
        task.run();
        WarmUp.use(task.get(), new ConcurrentLinkedQueue<>().offer(1), Thread.currentThread().getName());
    }
}
