// ChaCha20 with Poly1305, on records of the size that TLS uses.
// arguments: 20000
// interpreted: 2000

import java.nio.ByteBuffer;
import javax.crypto.Cipher;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

public class StreamCipher {
    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        SecretKeySpec key = new SecretKeySpec(new byte[32], "ChaCha20");
        Cipher cipher = Cipher.getInstance("ChaCha20-Poly1305");
        byte[] record = new byte[16384];
        for (int round = 0; round < size; round++) {
            cipher.init(Cipher.ENCRYPT_MODE, key, new IvParameterSpec(ByteBuffer.allocate(12).putInt(round).array()));
            sum += cipher.doFinal(record)[record.length];
        }
        System.out.println(sum);
    }
}
