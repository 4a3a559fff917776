// AES in three modes, on records of the size that TLS uses.
// arguments: 10000
// interpreted: 1000

import java.nio.ByteBuffer;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

public class Ciphers {
    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        SecretKeySpec key = new SecretKeySpec(new byte[32], "AES");
        byte[] record = new byte[16384];
        for (String mode : new String[] {"GCM", "CBC", "CTR"}) {
            Cipher cipher = Cipher.getInstance("AES/" + mode + "/NoPadding");
            for (int round = 0; round < size; round++) {
                byte[] start = ByteBuffer.allocate(16).putInt(round).array();
                cipher.init(Cipher.ENCRYPT_MODE, key, mode.equals("GCM") ? new GCMParameterSpec(128, start, 0, 12) : new IvParameterSpec(start));
                sum += cipher.doFinal(record)[round & 1023];
            }
        }
        System.out.println(sum);
    }
}
