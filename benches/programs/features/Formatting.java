// Numbers and dates, formatted and parsed.
// arguments: 200000
// interpreted: 20000

import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Locale;

public class Formatting {
    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        for (int i = 0; i < size; i++) {
            sum += String.format(Locale.ROOT, "%6d %-8s %.3f", i, "name", i / 7.0).length();
            sum += (long) Double.parseDouble(Double.toString(i * 1.1)) + Long.parseLong(Long.toString(i * 12345L));
            String date = LocalDateTime.ofEpochSecond(i * 9973L, 0, ZoneOffset.UTC).format(DateTimeFormatter.ISO_DATE_TIME);
            sum += LocalDateTime.parse(date).getDayOfYear();
        }
        System.out.println(sum);
    }
}
