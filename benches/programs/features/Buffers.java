// Heap and direct byte buffers, read and written a value at a time.
// arguments: 30000
// interpreted: 3000

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

public class Buffers {
    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        ByteBuffer[] buffers = {ByteBuffer.allocate(1 << 15), ByteBuffer.allocateDirect(1 << 15).order(ByteOrder.LITTLE_ENDIAN)};
        for (int round = 0; round < size; round++) {
            ByteBuffer buffer = buffers[round & 1].clear();
            while (buffer.remaining() >= 15) buffer.putInt(round).putLong(sum).putShort((short) 7).put((byte) 1);
            for (buffer.flip(); buffer.hasRemaining(); ) sum += buffer.getInt() + (buffer.getLong() & 3) + buffer.getShort() + buffer.get();
        }
        System.out.println(sum);
    }
}
