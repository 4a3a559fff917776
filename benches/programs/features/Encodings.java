// UTF-8 and Base64 in both directions, and searches in wide text.
// arguments: 20000
// interpreted: 2000

import java.nio.charset.StandardCharsets;
import java.util.Base64;

public class Encodings {
    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        String[] texts = {"plain text of some length ".repeat(300), "Gr\u00fc\u00dfe \u043c\u0438\u0440 \u4e16\u754c and more ".repeat(300)};
        for (int round = 0; round < size; round++) {
            String text = texts[round & 1];
            byte[] bytes = Base64.getDecoder().decode(Base64.getEncoder().encodeToString(text.getBytes(StandardCharsets.UTF_8)));
            String back = new String(bytes, StandardCharsets.UTF_8);
            sum += back.hashCode() + back.compareTo(text) + back.indexOf("absent") + back.indexOf('#');
        }
        System.out.println(sum);
    }
}
