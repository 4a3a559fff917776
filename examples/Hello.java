import java.util.List;

/** Says which virtual machine and which JDK it runs on. */
public class Hello {
    public static void main(String[] args) {
        for (String key : List.of("java.vm.name", "java.version", "java.home")) {
            System.out.printf("%-13s %s%n", key, System.getProperty(key));
        }
    }
}
