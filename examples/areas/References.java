// When each kind of reference lets go, and that a cycle keeps nothing alive.
// options: -Xmx32m

import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;

public class References {
    static Object[] cycle() {
        Object[] first = new Object[1], second = {first};
        first[0] = second;
        return first;
    }

    public static void main(String[] args) throws InterruptedException {
        var queue = new ReferenceQueue<Object>();
        var soft = new SoftReference<>(cycle());
        var weak = new WeakReference<>(cycle());
        var phantom = new PhantomReference<>(cycle(), queue);
        System.gc();
        System.out.println("after System.gc(): weak is cleared: " + weak.refersTo(null));
        System.out.println("after System.gc(): phantom is queued: " + (queue.remove() == phantom));
        System.out.println("after System.gc(): soft is cleared: " + soft.refersTo(null));
        try {
            System.out.println(new byte[64 << 20].length);
        } catch (OutOfMemoryError e) {
            System.out.println("after running out: soft is cleared: " + soft.refersTo(null));
        }
    }
}
