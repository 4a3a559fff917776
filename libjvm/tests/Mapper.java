import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel.MapMode;

class Mapper {
    static boolean faults() throws Exception {
        try (RandomAccessFile file = new RandomAccessFile("mapped", "rw")) {
            ByteBuffer buffer = file.getChannel().map(MapMode.READ_WRITE, 0, 4096);
            file.setLength(0);
            buffer.get(new byte[4096]);
            return false;
        } catch (InternalError error) {
            return true;
        }
    }
}
