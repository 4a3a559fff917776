// Runs out of heap and of direct memory, and recovers from both.
// options: -Xmx32m -XX:MaxDirectMemorySize=8m

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

public class RunningOut {
    static void hoard(Supplier<Object> more) {
        List<Object> hoard = new ArrayList<>();
        try {
            while (true) hoard.add(more.get());
        } catch (OutOfMemoryError e) {
            hoard.clear();
            System.out.println(e.getMessage().replaceFirst(" \\(.*", ""));
        }
    }

    public static void main(String[] args) {
        hoard(() -> new byte[1 << 20]);
        hoard(() -> new byte[Integer.MAX_VALUE]);
        hoard(() -> ByteBuffer.allocateDirect(1 << 20));
        System.out.println("room again for " + ByteBuffer.allocateDirect(4 << 20).capacity() + " direct bytes");
    }
}
