import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Queue;

/** Buffers go back to a pool from which nothing ever takes one. */
public class Uploads {
    static class Pool {
        final Queue<ByteBuffer> free = new ArrayDeque<>();

        ByteBuffer take() {
            return ByteBuffer.allocateDirect(256 << 10);
        }

        void giveBack(ByteBuffer buffer) {
            free.add(buffer.clear());
        }
    }

    static final Pool POOL = new Pool();

    public static void main(String[] args) {
        while (true) {
            POOL.giveBack(POOL.take().putInt(1));
        }
    }
}
