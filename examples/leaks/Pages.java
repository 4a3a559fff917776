import java.util.HashMap;
import java.util.Map;

/** A cache that never forgets: every request has a new key. */
public class Pages {
    record Page(String address, byte[] body) {}

    static final Map<String, Page> CACHE = new HashMap<>();

    static Page fetch(String address) {
        return CACHE.computeIfAbsent(address, key -> new Page(key, new byte[2000]));
    }

    public static void main(String[] args) {
        for (int request = 0; ; request++) {
            fetch("/index?session=" + request);
        }
    }
}
