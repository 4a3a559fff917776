// Follows 2 MB of objects from Eden through a survivor space to the old generation.
// options: -Xms96m -Xmx96m -Xmn48m -XX:SurvivorRatio=4 -XX:MaxTenuringThreshold=2
// stress: never

import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.ref.WeakReference;
import java.util.List;

public class Generations {
    static final List<MemoryPoolMXBean> POOLS = ManagementFactory.getMemoryPoolMXBeans();
    static volatile Object kept, garbage;

    static long used(String name) {
        for (MemoryPoolMXBean pool : POOLS) if (pool.getName().equals(name)) return pool.getUsage().getUsed();
        throw new IllegalArgumentException(name);
    }

    /** A weak reference to a new object is cleared by the next collection. */
    static void fillEden() {
        var canary = new WeakReference<>(new Object());
        while (!canary.refersTo(null)) garbage = new byte[1024];
    }

    public static void main(String[] args) {
        System.gc();
        long oldAtStart = used("Tenured Gen");
        kept = new byte[2048][1024];
        for (int collections = 0; collections <= 3; collections++) {
            boolean isOld = used("Tenured Gen") - oldAtStart > 2 << 20, hasSurvived = used("Survivor Space") > 2 << 20;
            String place = isOld ? "the old generation" : hasSurvived ? "a survivor space" : "Eden";
            System.out.println("after " + collections + " young collections: in " + place);
            fillEden();
        }
    }
}
