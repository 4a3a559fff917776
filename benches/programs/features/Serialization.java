// Object graphs written to and read from object streams.
// arguments: 6000
// interpreted: 600

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;

public class Serialization {
    static class Order implements Serializable {
        final int id;
        final String name;
        final double[] prices = {1.5, 2.5};
        final Order parent;

        Order(int id, Order parent) {
            this.id = id;
            this.name = "order " + id;
            this.parent = parent;
        }
    }

    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        for (int round = 0; round < size; round++) {
            List<Order> orders = new ArrayList<>();
            for (int i = 0; i < 40; i++) orders.add(new Order(round + i, i == 0 ? null : orders.get(i / 2)));
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
                out.writeObject(orders);
            }
            sum += ((Order) ((List<?>) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject()).get(7)).id;
        }
        System.out.println(sum);
    }
}
