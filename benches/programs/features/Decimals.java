// Interest on decimal amounts, with rounding and printing.
// arguments: 1500000
// interpreted: 150000

import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;

public class Decimals {
    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        BigDecimal rate = new BigDecimal("1.000137"), balance = new BigDecimal("1000.00");
        for (int i = 0; i < size; i++) {
            balance = i % 1000 == 0 ? BigDecimal.valueOf(i + 100, 2) : balance.multiply(rate, MathContext.DECIMAL128);
            sum += balance.divide(BigDecimal.valueOf(12), 2, RoundingMode.HALF_EVEN).toString().length();
        }
        System.out.println(sum);
    }
}
