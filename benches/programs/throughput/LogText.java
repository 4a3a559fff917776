// Strings, regular expressions and formatting: writing and parsing access-log lines.
// arguments: 290
// interpreted: 76

import java.util.Arrays;
import java.util.Locale;
import java.util.Random;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

public class LogText {
    static final String[] METHODS = {"GET", "POST", "PUT", "DELETE"};
    static final String[] WORDS = {"users", "orders", "caf\u00e9", "items", "search", "reports", "v2", "images"};
    static final Pattern LINE = Pattern.compile("(\\d\\d):(\\d\\d) \\[(\\w+)] (\\S+) status=(\\d{3}) bytes=([\\d,]+)");
    static final Pattern NUMBER = Pattern.compile("/\\d+");

    static String write(Random random) {
        StringBuilder path = new StringBuilder();
        for (int n = 1 + random.nextInt(4); n > 0; n--) path.append('/').append(WORDS[random.nextInt(WORDS.length)]);
        path.append('/').append(random.nextInt(10_000));
        return String.format(Locale.ROOT, "%02d:%02d [%s] %s status=%d bytes=%,d", random.nextInt(24),
                random.nextInt(60), METHODS[random.nextInt(4)], path, 200 + 100 * random.nextInt(4),
                random.nextInt(5_000_000));
    }

    static String summarise(String line) {
        Matcher m = LINE.matcher(line);
        if (!m.matches()) throw new IllegalArgumentException(line);
        int minute = Integer.parseInt(m.group(1)) * 60 + Integer.parseInt(m.group(2));
        String route = NUMBER.matcher(m.group(4)).replaceAll("/{id}");
        String[] parts = route.substring(1).split("/");
        Arrays.sort(parts);
        long bytes = Long.parseLong(m.group(6).replace(",", ""));
        return minute + " " + m.group(3).toLowerCase(Locale.ROOT) + " "
                + String.join(".", parts).toUpperCase(Locale.ROOT) + " " + bytes / 1024 + "k";
    }

    public static void main(String[] args) {
        int scale = Integer.parseInt(args[0]);
        long checksum = 0;
        Random random = new Random(4);
        for (int i = 0; i < scale; i++) {
            StringBuilder report = new StringBuilder();
            for (int k = 0; k < 100; k++) report.append(summarise(write(random))).append('\n');
            String text = report.toString();
            checksum = checksum * 31 + text.hashCode() + text.indexOf("ORDERS.USERS");
        }
        System.out.println("checksum " + checksum);
    }
}
