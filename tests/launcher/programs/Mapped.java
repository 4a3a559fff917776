import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Says whether HotSpot is in this process, and with an argument asks the same of a child. */
public class Mapped {
    public static void main(String[] args) throws Exception {
        // These load libnet and libzip, which name libjvm.so as a dependency.
        java.net.InetAddress.getLoopbackAddress();
        new java.util.zip.Deflater().end();
        List<String> maps = Files.readAllLines(Path.of("/proc/self/maps"));
        boolean hotSpot = maps.stream().anyMatch(line -> line.endsWith("/server/libjvm.so"));
        String home = System.getProperty("java.home");
        System.out.println((hotSpot ? "HotSpot in " : "no HotSpot in ") + home);
        if (args.length > 0) {
            new ProcessBuilder(home + "/bin/java", "-cp", "out", "Mapped").inheritIO().start().waitFor();
        }
    }
}
