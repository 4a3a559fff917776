// Modular powers, large products, division and decimal digits.
// arguments: 100
// interpreted: 10

import java.math.BigInteger;
import java.util.Random;

public class BigIntegers {
    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        Random random = new Random(1);
        BigInteger modulus = new BigInteger(2048, random).setBit(0), large = new BigInteger(60000, random);
        for (int round = 0; round < size; round++) {
            BigInteger power = BigInteger.valueOf(round + 2).modPow(modulus.shiftRight(3), modulus), factorial = BigInteger.ONE;
            for (int i = 2; i < 1500; i++) factorial = factorial.multiply(BigInteger.valueOf(i)).add(power);
            sum += large.multiply(large.add(power)).divide(factorial).bitCount() + factorial.toString().length();
        }
        System.out.println(sum);
    }
}
