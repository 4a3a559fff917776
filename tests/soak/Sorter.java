import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Arrays;

/** The web application. Each deployment loads it anew. */
public class Sorter extends HttpServlet {
    /** Makes a loader that is not freed show in the heap. */
    static final byte[] BALLAST = new byte[200_000];

    @Override
    protected void doPost(HttpServletRequest request, HttpServletResponse response) throws IOException {
        String[] words = request.getReader().readLine().split(",");
        response.getWriter().print("sorted " + Arrays.stream(words).map(word -> Integer.valueOf(word)).sorted().toList());
    }
}
