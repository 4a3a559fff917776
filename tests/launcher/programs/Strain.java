import java.io.FileOutputStream;
import java.io.RandomAccessFile;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import support.Assembler;

/** Does what its first argument says until that fails, and prints the failure. */
public class Strain {
    static native void fault();
    static native void overflow();
    static native void touch(java.nio.ByteBuffer buffer);

    static void loadLibrary() {
        System.load(Path.of("libfault.so").toAbsolutePath().toString());
    }

    /** Makes any class `Cn`, which extends the one with the next number if the hierarchy is to be endless. */
    static ClassLoader maker(boolean endless) {
        return new ClassLoader() {
            @Override
            protected Class<?> findClass(String name) {
                String parent = endless ? "\nextends C" + (Integer.parseInt(name.substring(1)) + 1) : "";
                byte[] bytes = Assembler.assemble("class " + name + parent + "\nfield " + name.repeat(100) + " I");
                return defineClass(name, bytes, 0, bytes.length);
            }
        };
    }

    public static void main(String[] args) {
        List<Object> kept = new ArrayList<>();
        // Links the call while there is still memory for that.
        kept.clear();
        try {
            switch (args[0]) {
                case "work" -> {
                    IntStream.range(0, 5000).parallel().mapToObj(n -> new byte[10_000]).forEach(Object::hashCode);
                    System.gc();
                    System.out.println("worked");
                }
                case "flood" -> IntStream.range(0, 1000).forEach(n -> System.out.println("x".repeat(1000)));
                case "write" -> new FileOutputStream(args[1]).write(new byte[100_000]);
                case "fault" -> {
                    loadLibrary();
                    fault();
                }
                case "overflow" -> {
                    loadLibrary();
                    overflow();
                }
                case "overflow-early" -> {
                    Semaphore loaded = new Semaphore(0);
                    Thread thread = new Thread(() -> {
                        loaded.acquireUninterruptibly();
                        overflow();
                    }, "early");
                    thread.start();
                    loadLibrary();
                    loaded.release();
                    thread.join();
                }
                case "overflow-late" -> {
                    loadLibrary();
                    Thread thread = new Thread(Strain::overflow, "late");
                    thread.start();
                    thread.join();
                }
                case "truncate" -> {
                    RandomAccessFile file = new RandomAccessFile(Files.createTempFile(Path.of("."), "", "").toFile(), "rw");
                    var buffer = file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 8192);
                    file.setLength(0);
                    loadLibrary();
                    touch(buffer);
                }
                case "heap" -> IntStream.iterate(0, n -> n).forEach(n -> kept.add(new long[100]));
                case "threads" -> IntStream.range(0, 1000).forEach(n -> new Thread(LockSupport::park).start());
                case "hierarchy" -> maker(true).loadClass("C0");
                default -> {
                    ClassLoader loader = maker(false);
                    for (int n = 0; ; n++) {
                        loader.loadClass("C" + n);
                    }
                }
            }
        } catch (Throwable failure) {
            kept.clear();
            System.out.println(failure);
        }
        System.exit(0);
    }
}
