// Message digests and checksums of long and short inputs.
// arguments: 2000
// interpreted: 200

import java.security.MessageDigest;
import java.util.Random;
import java.util.zip.Adler32;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;

public class Digests {
    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        byte[] data = new byte[1 << 16];
        new Random(1).nextBytes(data);
        for (String name : new String[] {"MD5", "SHA-1", "SHA-256", "SHA-512", "SHA3-256"}) {
            MessageDigest digest = MessageDigest.getInstance(name);
            for (int round = 0; round < size / 2; round++) {
                byte[] hash = digest.digest(data);
                for (int i = 0; i < 50; i++) hash = digest.digest(hash);
                sum += data[round] = hash[0];
            }
        }
        for (Checksum checksum : new Checksum[] {new CRC32(), new CRC32C(), new Adler32()}) {
            for (int round = 0; round < size * 4; round++) checksum.update(data);
            sum += checksum.getValue();
        }
        System.out.println(sum);
    }
}
