import java.lang.management.ManagementFactory;
import java.util.Arrays;

/** Prints what the launcher passed on. */
public class Show {
    public static void main(String[] args) {
        for (String argument : args) {
            System.out.println(Arrays.toString(argument.codePoints().toArray()));
        }
        for (String key : "java.class.path java.library.path sun.java.command sun.java.launcher k".split(" ")) {
            System.out.println(key + "=" + System.getProperty(key));
        }
        System.out.println(ManagementFactory.getRuntimeMXBean().getInputArguments());
        System.out.println("assertions " + Show.class.desiredAssertionStatus());
    }
}

class NoMain {}

class Heir extends Show {}

class InstanceMain {
    void main() {
        System.out.println("instance main");
    }
}

class Throws {
    public static void main(String[] args) {
        new Thread(() -> {}).start();
        throw new IllegalStateException("from main");
    }
}

class FailsEarly {
    static final int VALUE = Integer.parseInt("x");

    public static void main(String[] args) {}
}
