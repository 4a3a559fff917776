import java.io.File;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;

/** Tomcat on loopback, whose application is deployed anew every few seconds while clients call it. */
public class Server {
    static final Tomcat TOMCAT = new Tomcat();
    static final AtomicInteger CURRENT = new AtomicInteger();

    /** Versions stay a while after they are replaced, for the requests that are on their way. */
    static void deploy() {
        int version = CURRENT.get() + 1;
        Context context = TOMCAT.addContext("/v" + version, new File("webapp").getAbsolutePath());
        Tomcat.addServlet(context, "sorter", "Sorter").addMapping("/");
        CURRENT.set(version);
        var old = TOMCAT.getHost().findChild("/v" + (version - 4));
        if (old != null) {
            TOMCAT.getHost().removeChild(old);
        }
    }

    public static void main(String[] args) throws Exception {
        java.util.logging.LogManager.getLogManager().reset();
        TOMCAT.setBaseDir("base");
        TOMCAT.setPort(0);
        TOMCAT.getConnector().setProperty("address", "127.0.0.1");
        TOMCAT.start();
        deploy();
        HttpClient client = HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).build();
        Soak.repeat(1, 5000, random -> deploy());
        Soak.repeat(4, Long.parseLong(args[1]), random -> {
            int[] numbers = random.ints(1 + random.nextInt(200)).toArray();
            URI uri = URI.create("http://127.0.0.1:" + TOMCAT.getConnector().getLocalPort() + "/v" + CURRENT + "/");
            String body = Arrays.stream(numbers).mapToObj(Integer::toString).collect(Collectors.joining(","));
            HttpRequest request = HttpRequest.newBuilder(uri).POST(HttpRequest.BodyPublishers.ofString(body)).build();
            Arrays.sort(numbers);
            Soak.expect("sorted " + Arrays.toString(numbers), client.send(request, HttpResponse.BodyHandlers.ofString()).body());
        });
        Soak.watch(Long.parseLong(args[0]));
    }
}
