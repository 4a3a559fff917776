// Exceptions: validating records with wrapped causes, resources and finally blocks.
// arguments: 1300
// interpreted: 232

import java.util.Random;

public class Exceptions {
    static class InvalidRecord extends Exception {
        final int field;

        InvalidRecord(int field, Throwable cause) {
            super("field " + field, cause);
            this.field = field;
        }
    }

    static final class Transaction implements AutoCloseable {
        static long closed;

        @Override
        public void close() {
            closed++;
        }
    }

    static int parseAge(String text) {
        int age = Integer.parseInt(text);
        if (age > 120) throw new IllegalArgumentException("too old");
        return age;
    }

    static int parse(String[] fields, int index) throws InvalidRecord {
        if (index == fields.length) return 0;
        int value;
        try {
            value = parseAge(fields[index]);
        } catch (IllegalArgumentException e) {
            throw new InvalidRecord(index, e);
        }
        return value + parse(fields, index + 1);
    }

    static int store(String[] fields) throws InvalidRecord {
        try (Transaction transaction = new Transaction()) {
            int total = parse(fields, 0);
            return 10_000 / (total % 8);
        }
    }

    public static void main(String[] args) {
        int scale = Integer.parseInt(args[0]);
        long checksum = 0;
        Random random = new Random(6);
        String[][] records = new String[1000][6];
        for (String[] fields : records) {
            for (int f = 0; f < fields.length; f++)
                fields[f] = random.nextInt(20) == 0 ? "n/a" : Integer.toString(random.nextInt(128));
        }
        for (int i = 0; i < scale; i++) {
            for (String[] fields : records) {
                try {
                    checksum += store(fields);
                } catch (InvalidRecord e) {
                    checksum += e.field + (e.getCause() instanceof NumberFormatException ? 100 : 200);
                } catch (ArithmeticException e) {
                    checksum ^= i;
                } finally {
                    checksum *= 31;
                }
            }
        }
        checksum += Transaction.closed;
        System.out.println("checksum " + checksum);
    }
}
