import java.io.InputStream;

/** Each version of a plugin leaves one of its own objects in a ThreadLocal of the server's thread. */
public class Redeploy {
    public static class Plugin implements Runnable {
        static final ThreadLocal<Plugin> CURRENT = new ThreadLocal<>();
        static final byte[] SETTINGS = new byte[10_000];

        public void run() {
            CURRENT.set(this);
        }
    }

    static class PluginLoader extends ClassLoader {
        Class<?> define(byte[] code) {
            return defineClass("Redeploy$Plugin", code, 0, code.length);
        }
    }

    public static void main(String[] args) throws Exception {
        byte[] code;
        try (InputStream file = Redeploy.class.getResourceAsStream("Redeploy$Plugin.class")) {
            code = file.readAllBytes();
        }
        while (true) {
            Runnable plugin = (Runnable) new PluginLoader().define(code).getConstructor().newInstance();
            plugin.run();
        }
    }
}
