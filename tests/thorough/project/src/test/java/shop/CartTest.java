package shop;

import static org.junit.Assert.assertEquals;

import java.util.List;
import org.junit.Test;

public class CartTest {
    @Test
    public void addsUp() {
        assertEquals(350, new Cart(List.of(100, 250)).total());
        Cart.main(new String[0]);
    }
}
