// Int and long bit work: a sieve, a table CRC, a mixing hash and bitboard Life.
// arguments: 5800
// interpreted: 440

import java.util.Arrays;

public class BitWork {
    static int sieve(int limit) {
        long[] composite = new long[(limit >> 6) + 1];
        for (int p = 2; p * p <= limit; p++) {
            if ((composite[p >> 6] & 1L << p) != 0) continue;
            for (int m = p * p; m <= limit; m += p) composite[m >> 6] |= 1L << m;
        }
        int count = limit - 1;
        for (long word : composite) count -= Long.bitCount(word);
        return count;
    }

    static final int[] TABLE = new int[256];
    static {
        for (int i = 0; i < 256; i++) {
            int c = i;
            for (int k = 0; k < 8; k++) c = (c >>> 1) ^ (-(c & 1) & 0xEDB88320);
            TABLE[i] = c;
        }
    }

    static int crc(byte[] data) {
        int c = -1;
        for (byte b : data) c = TABLE[(c ^ b) & 0xFF] ^ (c >>> 8);
        return ~c;
    }

    static long next(long x) {
        x ^= x << 13;
        x ^= x >>> 7;
        return x ^ x << 17;
    }

    static long[] life(long[] rows) {
        long[] result = new long[rows.length];
        for (int y = 0; y < rows.length; y++) {
            long ones = 0, twos = 0, more = 0;
            for (int dy = -1; dy <= 1; dy++) {
                for (int dx = -1; dx <= 1; dx++) {
                    if (dx == 0 && dy == 0) continue;
                    long n = Long.rotateLeft(rows[(y + dy) & 63], dx), carry = ones & n;
                    ones ^= n;
                    more |= twos & carry;
                    twos ^= carry;
                }
            }
            result[y] = twos & ~more & (ones | rows[y]);
        }
        return result;
    }

    public static void main(String[] args) {
        int scale = Integer.parseInt(args[0]);
        long checksum = 0;
        long seed = 88172645463325252L;
        byte[] data = new byte[16384];
        for (int i = 0; i < scale; i++) {
            for (int k = 0; k < data.length; k++) {
                seed = next(seed);
                data[k] = (byte) (seed >> Long.numberOfTrailingZeros(seed));
            }
            long[] board = new long[64];
            for (int y = 0; y < 64; y++) board[y] = seed = next(seed);
            for (int g = 0; g < 20; g++) board = life(board);
            checksum = checksum * 31 + crc(data) + sieve(30_000 + i % 100) + Arrays.hashCode(board);
        }
        System.out.println("checksum " + checksum);
    }
}
