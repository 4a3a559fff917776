import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.lang.ref.SoftReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.Consumer;

/** Piles up memory in one way after another, and dumps the heap to a file named for each. */
public class Shapes {
    static final int COUNT = 5000;

    static class Item {
        final byte[] payload = new byte[1000];
        Object next;
    }

    static class Link {
        Item item;
    }

    public static class Plugin {}

    static Object held, also;
    static final ThreadLocal<List<Item>> PER_THREAD = ThreadLocal.withInitial(ArrayList::new);

    static <T extends Collection<Item>> T filled(T items, int count) {
        for (int i = 0; i < count; i++) items.add(new Item());
        return items;
    }

    static <T extends Map<Integer, Item>> T filled(T items) {
        for (int i = 0; i < COUNT; i++) items.put(i, new Item());
        return items;
    }

    static void dump(String name, Object structure) throws Exception {
        held = structure;
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(name + ".hprof", true);
        held = also = null;
    }

    /** Dumps while each of twenty threads waits inside `work`. */
    static void dumpWithThreads(String name, Consumer<Runnable> work) throws Exception {
        Phaser phaser = new Phaser(21);
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 20; i++) {
            threads.add(new Thread(() -> work.accept(() -> {
                phaser.arriveAndAwaitAdvance();
                phaser.arriveAndAwaitAdvance();
            }), "worker"));
            threads.get(i).start();
        }
        phaser.arriveAndAwaitAdvance();
        dump(name, null);
        phaser.arriveAndAwaitAdvance();
        for (Thread thread : threads) thread.join();
    }

    static Item chain(boolean alternating) {
        Item head = null;
        for (int i = 0; i < COUNT; i++) {
            Item item = new Item();
            Link link = new Link();
            link.item = head;
            item.next = alternating ? link : head;
            head = item;
        }
        return head;
    }

    static Object shared() {
        Map<Integer, Item> byNumber = filled(new HashMap<>());
        also = new LinkedList<>(byNumber.values());
        return byNumber;
    }

    static Object closedLoader() throws Exception {
        URL classes = Shapes.class.getProtectionDomain().getCodeSource().getLocation();
        try (URLClassLoader loader = new URLClassLoader("plugin", new URL[] {classes}, null)) {
            return List.of(loader.loadClass("Shapes$Plugin").getConstructor().newInstance());
        }
    }

    public static void main(String[] args) throws Exception {
        dump("nothing", null);
        dump("linked-list", filled(new LinkedList<>(), COUNT));
        dump("queue", filled(new LinkedBlockingQueue<>(), COUNT));
        dump("set", filled(new LinkedHashSet<>(), COUNT));
        dump("tree", filled(new TreeMap<>()));
        dump("skip-list", filled(new ConcurrentSkipListMap<>()));
        dump("few-large", new ArrayList<>(List.of(new long[200_000], new long[200_000], new long[200_000])));
        dump("text", new StringBuilder(5_000_000));
        dump("chain", chain(false));
        dump("alternating", chain(true));
        dump("shared", shared());
        dump("soft", new SoftReference<>(filled(new ArrayList<>(), COUNT)));
        dump("closed", closedLoader());
        dumpWithThreads("thread-locals", pause -> {
            filled(PER_THREAD.get(), COUNT / 20);
            pause.run();
        });
        dumpWithThreads("locals", pause -> {
            List<Item> batch = filled(new ArrayList<>(), COUNT / 20);
            pause.run();
            batch.clear();
        });
    }
}
