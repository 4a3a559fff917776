/**
 * Uses what small programs commonly use, the most common first, so that the boot image holds it.
 * Nothing here may leave state that a program could notice: the image's audit lists what to avoid.
 */
public class WarmUp {
    static Object sink;

    public static void main(String[] args) throws Throwable {
        Language.run();
        Containers.run();
        Streams.run();
        Text.run();
        InputOutput.run();
        Time.run();
        Runtimes.run();
        if (Runtime.version().feature() >= 21) {
            Class.forName("Patterns").getDeclaredMethod("run").invoke(null);
        }
    }

    static void use(Object... results) {
        sink = results;
    }
}
