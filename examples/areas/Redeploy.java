// Loads one class file again and again. Each copy is a type of its own, and is unloaded with its loader.
// options: -XX:MaxMetaspaceSize=16m
// arguments: 20000
// stress: never

import java.io.InputStream;
import java.lang.management.ManagementFactory;

public class Redeploy {
    public static class Plugin {}

    static class Deployment extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes;
        try (InputStream file = Redeploy.class.getResourceAsStream("Redeploy$Plugin.class")) {
            bytes = file.readAllBytes();
        }
        Object copy = new Deployment().define(bytes).getConstructor().newInstance();
        System.out.println("a " + copy.getClass().getName() + " is our Plugin: " + (copy instanceof Plugin));

        int times = Integer.parseInt(args[0]);
        for (int i = 0; i < times; i++) new Deployment().define(bytes);
        System.gc();
        long unloaded = ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount();
        System.out.println("all " + times + " were unloaded: " + (unloaded >= times));
    }
}
