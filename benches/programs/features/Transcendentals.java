// The functions of `Math`, and the clock.
// arguments: 4000000
// interpreted: 400000

public class Transcendentals {
    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        double total = 0;
        for (int i = 1; i <= size; i++) {
            double x = i * 1e-4;
            total += Math.sin(x) * Math.cos(x) + Math.log(x) + Math.exp(-x) + Math.pow(x, 0.3) + Math.atan2(x, 3) + Math.floor(x) % 7;
            if (i % 4 == 0 && System.nanoTime() == 0) total = 0;
        }
        sum += Math.round(total / 1000);
        System.out.println(sum);
    }
}
