// Signing and verifying on elliptic curves.
// arguments: 300
// interpreted: 30

import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.Signature;

public class Signatures {
    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        for (String[] kind : new String[][] {{"EC", "SHA256withECDSA"}, {"Ed25519", "Ed25519"}}) {
            KeyPair keys = KeyPairGenerator.getInstance(kind[0]).generateKeyPair();
            Signature signature = Signature.getInstance(kind[1]);
            for (int round = 0; round < size; round++) {
                signature.initSign(keys.getPrivate());
                signature.update((byte) round);
                byte[] signed = signature.sign();
                signature.initVerify(keys.getPublic());
                signature.update((byte) round);
                if (signature.verify(signed)) sum++;
            }
        }
        System.out.println(sum);
    }
}
