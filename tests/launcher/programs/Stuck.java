import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Phaser;
import java.util.concurrent.locks.ReentrantLock;

/** Holds some memory and a secret, deadlocks two threads, and then waits for its input to end. */
public class Stuck {
    record Row(int number, double half, String secret, long[] cells) {}

    static final List<Row> ROWS = new ArrayList<>();

    static void start(String name, Runnable body) {
        Thread thread = new Thread(body, name);
        thread.setDaemon(true);
        thread.start();
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 5000; i++) {
            ROWS.add(new Row(i, i / 2.0, args[0], new long[125]));
            ROWS.get(i).cells[124] = -i;
        }
        Object monitor = new Object();
        ReentrantLock lock = new ReentrantLock();
        Phaser bothHoldOne = new Phaser(2);
        start("</script><img src=x> 名", () -> {
            synchronized (monitor) {
                bothHoldOne.arriveAndAwaitAdvance();
                lock.lock();
            }
        });
        start("second", () -> {
            lock.lock();
            bothHoldOne.arriveAndAwaitAdvance();
            synchronized (monitor) {
                lock.unlock();
            }
        });
        while (ManagementFactory.getThreadMXBean().findDeadlockedThreads() == null) Thread.sleep(5);
        System.out.println(ProcessHandle.current().pid());
        System.in.read();
    }
}
