import java.io.*;
import java.lang.reflect.*;
import java.nio.charset.Charset;
import java.nio.file.*;
import java.time.*;
import java.util.*;
import java.util.concurrent.*;

/** Prints what the JDK has learnt of its process, or with an argument, values that no two runs share. */
public class Surroundings {
    static sun.misc.Unsafe unsafe;

    public static void main(String[] args) throws Exception {
        if (args.length > 0) {
            System.out.println(new Random().nextLong() + "\n" + ThreadLocalRandom.current().nextLong() + "\n" + Math.random());
            System.out.println(new SplittableRandom().nextLong() + "\n" + new java.security.SecureRandom().nextLong() + "\n" + UUID.randomUUID());
            return;
        }
        Field instance = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        unsafe = (sun.misc.Unsafe) instance.get(null);

        new TreeMap<>(System.getProperties()).forEach((name, value) -> System.out.println(name + "=" + value));
        System.out.println(new File("a").getAbsolutePath() + " " + Path.of("a").toAbsolutePath() + " " + Files.exists(Path.of("out")));
        System.out.println(Locale.getDefault() + " " + Charset.defaultCharset() + " " + ZoneId.systemDefault() + " é" + String.format(" %,.1f", 1234.5));
        System.out.println(System.getenv("SURROUNDINGS") + " " + ForkJoinPool.getCommonPoolParallelism() + " " + ModuleLayer.boot().modules().size());
        System.out.println(Surroundings.class.desiredAssertionStatus() + " " + (Integer.valueOf(500) == Integer.valueOf(500)));
        System.out.println(new Thread().getName() + " " + Proxy.newProxyInstance(null, new Class<?>[] {Runnable.class}, (p, m, a) -> null).getClass().getSimpleName());
        System.out.println(Thread.getAllStackTraces().keySet().stream().map(Thread::getName).sorted().toList());
        File temporary = File.createTempFile("abc", null);
        System.out.println(temporary.getParent() + " " + temporary.delete());
        for (String name : List.of("jdk.internal.util.StaticProperty", "jdk.internal.loader.NativeLibraries$LibraryPaths")) {
            for (Field field : Class.forName(name).getDeclaredFields()) {
                System.out.println(field.getName() + " " + Arrays.deepToString(new Object[] {unsafe.getObject(unsafe.staticFieldBase(field), unsafe.staticFieldOffset(field))}));
            }
        }
        Field processors = ConcurrentHashMap.class.getDeclaredField("NCPU");
        Field direct = Class.forName("java.nio.Bits").getDeclaredField("MAX_MEMORY");
        System.out.println(unsafe.getInt(ConcurrentHashMap.class, unsafe.staticFieldOffset(processors)) + " " + unsafe.getLong(direct.getDeclaringClass(), unsafe.staticFieldOffset(direct)));
        System.out.println(unsafe.getBoolean(FileDescriptor.out, unsafe.objectFieldOffset(FileDescriptor.class.getDeclaredField("append"))));

        // A program may set this at any time before its first sort.
        System.setProperty("java.util.Arrays.useLegacyMergeSort", "true");
        Arrays.sort(new String[] {"b", "a"}, (x, y) -> {
            System.out.println(new Throwable().getStackTrace()[1].getMethodName());
            return 0;
        });
    }
}
