import java.math.BigDecimal;
import java.math.RoundingMode;

/** Business rules that a Rust program hosts. */
public class Rules {
    private static int quotes;

    private final BigDecimal discount;

    public Rules(int percent) {
        discount = BigDecimal.valueOf(100 - percent, 2);
    }

    /** The host knows the prices. */
    private static native long centsOf(String product);

    public String quote(String[] products) {
        long cents = 0;
        for (String product : products) {
            cents += centsOf(product);
        }
        quotes++;
        return BigDecimal.valueOf(cents, 2).multiply(discount).setScale(2, RoundingMode.HALF_EVEN).toString();
    }
}
