// Calls and recursion: Fibonacci, Takeuchi, Ackermann, Hanoi and queens.
// arguments: 2800
// interpreted: 384

public class Recursion {
    static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

    static int takeuchi(int x, int y, int z) {
        if (y >= x) return z;
        return takeuchi(takeuchi(x - 1, y, z), takeuchi(y - 1, z, x), takeuchi(z - 1, x, y));
    }

    static int ackermann(int m, int n) {
        if (m == 0) return n + 1;
        if (n == 0) return ackermann(m - 1, 1);
        return ackermann(m - 1, ackermann(m, n - 1));
    }

    static long hanoi(int disks, int from, int to, int spare) {
        if (disks == 0) return 0;
        return hanoi(disks - 1, from, spare, to) + from * disks + to + hanoi(disks - 1, spare, to, from);
    }

    static final class Queens {
        private final int[] columns;

        Queens(int size) { columns = new int[size]; }

        private boolean safe(int row, int column) {
            for (int r = 0; r < row; r++) {
                if (columns[r] == column || Math.abs(columns[r] - column) == row - r) return false;
            }
            return true;
        }

        int solve(int row) {
            if (row == columns.length) return 1;
            int found = 0;
            for (int c = 0; c < columns.length; c++) {
                if (safe(row, c)) {
                    columns[row] = c;
                    found += solve(row + 1);
                }
            }
            return found;
        }
    }

    public static void main(String[] args) {
        int scale = Integer.parseInt(args[0]);
        long checksum = 0;
        for (int i = 0; i < scale; i++) {
            checksum = checksum * 31 + fibonacci(22 + i % 3);
            checksum = checksum * 31 + takeuchi(18, 12, 6 + i % 2);
            checksum = checksum * 31 + ackermann(2, 100 + i % 50);
            checksum = checksum * 31 + hanoi(14, i % 3, (i + 1) % 3, (i + 2) % 3);
            checksum = checksum * 31 + new Queens(6 + i % 2).solve(0);
        }
        System.out.println("checksum " + checksum);
    }
}
