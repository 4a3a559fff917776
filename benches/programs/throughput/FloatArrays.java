// Floating-point arrays: matrix product, heat diffusion and gravitating bodies.
// arguments: 2500
// interpreted: 172

import java.util.Random;

public class FloatArrays {
    static double[][] multiply(double[][] a, double[][] b) {
        int n = a.length;
        double[][] c = new double[n][n];
        for (int i = 0; i < n; i++) {
            for (int k = 0; k < n; k++) {
                double factor = a[i][k];
                for (int j = 0; j < n; j++) c[i][j] += factor * b[k][j];
            }
        }
        return c;
    }

    static void diffuse(double[][] from, double[][] to) {
        for (int y = 1; y < from.length - 1; y++) {
            for (int x = 1; x < from.length - 1; x++) {
                to[y][x] = 0.25 * (from[y - 1][x] + from[y + 1][x] + from[y][x - 1] + from[y][x + 1]);
            }
        }
    }

    static void attract(double[] x, double[] y, double[] vx, double[] vy) {
        for (int i = 0; i < x.length; i++) {
            for (int j = 0; j < x.length; j++) {
                double dx = x[j] - x[i], dy = y[j] - y[i], squared = dx * dx + dy * dy + 0.01;
                double pull = 0.0001 / (squared * Math.sqrt(squared));
                vx[i] += dx * pull;
                vy[i] += dy * pull;
            }
        }
        for (int i = 0; i < x.length; i++) {
            x[i] += vx[i] * 0.01;
            y[i] += vy[i] * 0.01;
        }
    }

    static double[][] matrix(Random random, int n) {
        double[][] m = new double[n][n];
        for (double[] row : m) {
            for (int j = 0; j < n; j++) row[j] = random.nextDouble();
        }
        return m;
    }

    public static void main(String[] args) {
        int scale = Integer.parseInt(args[0]);
        long checksum = 0;
        Random random = new Random(2);
        double[][] a = matrix(random, 64), b = matrix(random, 64), hot = matrix(random, 128),
                   cold = matrix(random, 128), bodies = matrix(random, 128);
        for (int i = 0; i < scale; i++) {
            a[i % 64][7] += 0.5;
            double product = multiply(a, b)[i % 64][i % 61];
            for (int s = 0; s < 3; s++) {
                diffuse(hot, cold);
                diffuse(cold, hot);
                attract(bodies[0], bodies[1], bodies[2], bodies[3]);
            }
            checksum = checksum * 31 + Double.doubleToLongBits(product + hot[64][64] + bodies[0][i % 128]);
        }
        System.out.println("checksum " + checksum);
    }
}
