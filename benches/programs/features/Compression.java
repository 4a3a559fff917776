// Text through gzip and back.
// arguments: 200
// interpreted: 20

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

public class Compression {
    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < 8000; i++) text.append("entry ").append(i * 7919 % 1000).append(i % 3 == 0 ? " failed\n" : " done\n");
        byte[] plain = text.toString().getBytes(StandardCharsets.UTF_8);
        for (int round = 0; round < size; round++) {
            ByteArrayOutputStream packed = new ByteArrayOutputStream();
            try (OutputStream out = new GZIPOutputStream(packed)) {
                for (int at = 0; at < plain.length; at += 100) out.write(plain, at, Math.min(100, plain.length - at));
            }
            sum += new GZIPInputStream(new ByteArrayInputStream(packed.toByteArray())).readAllBytes().length;
        }
        System.out.println(sum);
    }
}
