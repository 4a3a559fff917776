// Heaps of six shapes, whose objects are replaced while the program watches the clock.
// With a shape, megabytes and millions of steps as arguments it runs that one; with -Dtimes=true it prints stalls.
// options: -Xmx1g

import java.lang.ref.SoftReference;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.WeakHashMap;
import java.util.concurrent.CountDownLatch;

public class Stalls {
    /** About 128 bytes, with its payload. */
    static class Entry {
        final int key;
        final byte[] payload;
        Entry next;

        Entry(int key, int size) {
            this.key = key;
            payload = new byte[size];
        }
    }

    /** Replaces one entry, and gives the key of the old one. */
    interface Shape {
        int replace(Entry entry);
    }

    static final SplittableRandom RANDOM = new SplittableRandom(1);
    static Entry garbage;

    static Entry entry(int key) {
        return new Entry(key, 56 + RANDOM.nextInt(64));
    }

    static Shape array(int count) {
        Entry[] entries = new Entry[count];
        for (int i = 0; i < count; i++) entries[i] = entry(i);
        return entry -> {
            int index = RANDOM.nextInt(count), old = entries[index].key;
            entries[index] = entry;
            return old;
        };
    }

    static Shape list(int count) {
        Entry[] ends = {entry(0), null};
        ends[1] = ends[0];
        for (int i = 1; i < count; i++) ends[1] = ends[1].next = entry(i);
        return entry -> {
            int old = ends[0].key;
            ends[0] = ends[0].next;
            ends[1] = ends[1].next = entry;
            return old;
        };
    }

    /** What is cleared differs between runs, so it counts for nothing. */
    static Shape soft(int count) {
        SoftReference<?>[] cache = new SoftReference<?>[count * 3 / 4];
        for (int i = 0; i < cache.length; i++) cache[i] = new SoftReference<>(entry(i));
        return entry -> {
            cache[RANDOM.nextInt(cache.length)].get();
            cache[RANDOM.nextInt(cache.length)] = new SoftReference<>(entry);
            return entry.key;
        };
    }

    static Shape weak(int count) {
        List<Map<Entry, Boolean>> maps = java.util.stream.Stream.<Map<Entry, Boolean>>generate(WeakHashMap::new).limit(4096).toList();
        ArrayDeque<Entry> keys = new ArrayDeque<>(count);
        Shape add = entry -> {
            keys.add(entry);
            maps.get(entry.key % maps.size()).put(entry, true);
            return 0;
        };
        for (int i = 0; i < count * 3 / 4; i++) add.replace(entry(i));
        return entry -> add.replace(entry) + keys.remove().key;
    }

    /** An array beside 1,000 threads that wait 50 frames deep. */
    static Shape threads(int count) throws InterruptedException {
        CountDownLatch waiting = new CountDownLatch(1000);
        for (int i = 0; i < 1000; i++) {
            Thread thread = new Thread(() -> descend(50, waiting));
            thread.setDaemon(true);
            thread.start();
        }
        waiting.await();
        return array(count);
    }

    static int descend(int depth, CountDownLatch waiting) {
        Entry own = new Entry(depth, 0);
        if (depth > 0) return descend(depth - 1, waiting) + own.key;
        waiting.countDown();
        while (true) java.util.concurrent.locks.LockSupport.park();
    }

    /** Entries grow as time passes, and one in 64 stays, so that few fit the holes that the others leave. */
    static Shape holes(int count) {
        ArrayDeque<Entry> recent = new ArrayDeque<>(), kept = new ArrayDeque<>();
        long[] bytes = {0};
        return entry -> {
            int size = 64 << entry.key / count % 6;
            if (entry.key * 64L % size != 0) return 0;
            Entry made = new Entry(entry.key, size);
            (RANDOM.nextInt(64) == 0 ? kept : recent).add(made);
            bytes[0] += size + 40;
            while (bytes[0] > count * 128L) {
                bytes[0] -= (kept.size() > count / 32 ? kept : recent).remove().payload.length + 40;
            }
            return made.key;
        };
    }

    static void run(String name, int megabytes, int millions) throws InterruptedException {
        int count = megabytes * 8192;
        Shape shape = switch (name) {
            case "array" -> array(count);
            case "list" -> list(count);
            case "soft" -> soft(count);
            case "weak" -> weak(count);
            case "holes" -> holes(count);
            case "threads" -> threads(count);
            default -> throw new IllegalArgumentException(name);
        };
        long sum = 0, longest = 0, start = System.nanoTime(), last = start;
        for (int step = 0; step < millions * 1_000_000; step++) {
            for (int i = 0; i < 4; i++) garbage = entry(step);
            sum += shape.replace(entry(step));
            if (step % 16 == 0) {
                long now = System.nanoTime();
                longest = Math.max(longest, now - last);
                last = now;
            }
        }
        String times = String.format(": %.1f s, longest stall %.1f ms", (last - start) / 1e9, longest / 1e6);
        System.out.println(name + " " + megabytes + " MB " + sum + (Boolean.getBoolean("times") ? times : ""));
    }

    public static void main(String[] args) throws InterruptedException {
        if (args.length == 3) run(args[0], Integer.parseInt(args[1]), Integer.parseInt(args[2]));
        else for (String name : List.of("array", "list", "soft", "weak", "holes", "threads")) run(name, 100, 2);
    }
}
