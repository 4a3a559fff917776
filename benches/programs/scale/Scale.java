// Large jobs of five kinds, each of which is timed beside a tenth of itself.
// With a kind and a size as arguments it runs that one job; with -Dtimes=true it prints the times.
// options: -Xmx1g

import java.io.File;
import java.io.FileOutputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import support.Assembler;

public class Scale {
    static final String METHOD = "\nmethod public static run ()I\n";
    static final byte[] TEMPLATE = Assembler.assemble("class public C0000000\nextends D0000000" + METHOD + "iconst_1\nireturn");
    static final byte[] ROOT = Assembler.assemble("class public D0000000");

    static String name(int number) {
        return "C" + String.valueOf(10_000_000 + number).substring(1);
    }

    static byte[] numbered(int number, String parent) {
        var latin = java.nio.charset.StandardCharsets.ISO_8859_1;
        return new String(TEMPLATE, latin).replace(name(0), name(number)).replace("D0000000", parent).getBytes(latin);
    }

    static class Loader extends URLClassLoader {
        Loader(URL... jars) {
            super(jars);
            define(ROOT);
        }

        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    static int initialise(String name, ClassLoader loader) throws Exception {
        return Class.forName(name, true, loader).getName().length();
    }

    static Callable<Integer> classes(int count, boolean inherit) {
        return () -> {
            Loader loader = new Loader();
            int sum = 0;
            for (int n = 0; n < count; n++) {
                sum += initialise(loader.define(numbered(n, inherit && n > 0 ? name(n - 1) : "D0000000")).getName(), loader);
            }
            return sum;
        };
    }

    /** Each jar is opened in the search for a class of the last one. */
    static Callable<Integer> jars(int count) throws Exception {
        File folder = Files.createTempDirectory("jars").toFile();
        folder.deleteOnExit();
        URL[] jars = new URL[count];
        for (int n = 0; n < count; n++) {
            File jar = new File(folder, n + ".jar");
            jar.deleteOnExit();
            try (ZipOutputStream out = new ZipOutputStream(new FileOutputStream(jar))) {
                out.putNextEntry(new ZipEntry(name(n) + ".class"));
                out.write(numbered(n, "D0000000"));
            }
            jars[n] = jar.toURI().toURL();
        }
        return () -> {
            try (Loader loader = new Loader(jars)) {
                return initialise(name(count - 1), loader);
            }
        };
    }

    static Callable<Integer> threads(int count) {
        return () -> {
            CountDownLatch started = new CountDownLatch(count), release = new CountDownLatch(1);
            List<Thread> threads = new ArrayList<>();
            for (int n = 0; n < count; n++) {
                threads.add(new Thread(() -> {
                    started.countDown();
                    try {
                        release.await();
                    } catch (InterruptedException unexpected) {
                        throw new IllegalStateException(unexpected);
                    }
                }));
                threads.get(n).start();
            }
            started.await();
            System.gc();
            release.countDown();
            for (Thread thread : threads) {
                thread.join();
            }
            return threads.size();
        };
    }

    /** Branches, calls and allocations, in a method of about this many bytes. */
    static Callable<Integer> method(int bytes) {
        StringBuilder text = new StringBuilder("class public Large" + METHOD + "iconst_0\nistore_0\n");
        for (int n = 0; n < bytes / 16; n++) {
            text.append("iinc 0 1\niload_0\nifeq l" + n + "\niconst_1\nnewarray int\nastore_1\niload_0\n");
            text.append("invokestatic java/lang/Math abs (I)I\nistore_0\nl" + n + ":\n");
        }
        byte[] file = Assembler.assemble(text + "iload_0\nireturn");
        return () -> {
            int sum = 0;
            for (int copy = 0; copy < 20; copy++) {
                sum += (int) new Loader().define(file).getMethod("run").invoke(null);
            }
            return sum;
        };
    }

    static void time(String kind, int size) throws Exception {
        Callable<Integer> job = switch (kind) {
            case "classes", "depth" -> classes(size, kind.equals("depth"));
            case "jars" -> jars(size);
            case "threads" -> threads(size);
            default -> method(size);
        };
        long start = System.nanoTime();
        System.out.print(kind + " " + size + ": " + job.call());
        System.out.println(Boolean.getBoolean("times") ? " in " + (System.nanoTime() - start) / 100_000 / 10.0 + " ms" : "");
    }

    public static void main(String[] args) throws Exception {
        String[] jobs = args.length > 0 ? args : "classes 100000 jars 2000 threads 5000 method 64000 depth 2000".split(" ");
        for (int i = 0; i < jobs.length; i += 2) {
            if (args.length == 0) {
                time(jobs[i], Integer.parseInt(jobs[i + 1]) / 10);
            }
            time(jobs[i], Integer.parseInt(jobs[i + 1]));
        }
    }
}
