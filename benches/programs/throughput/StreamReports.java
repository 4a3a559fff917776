// Streams and lambdas: filtering, grouping and sorting orders.
// arguments: 1000
// interpreted: 68

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

public class StreamReports {
    enum Region { NORTH, SOUTH, EAST, WEST }

    record Item(int product, int quantity, int cents) {
        long total() { return (long) quantity * cents; }
    }

    record Order(int id, int customer, Region region, List<Item> items) {
        long total() { return items.stream().mapToLong(Item::total).sum(); }
    }

    static List<Order> orders(Random random) {
        return IntStream.range(0, 1000)
                .mapToObj(id
                        -> new Order(id, random.nextInt(150), Region.values()[random.nextInt(4)],
                                Stream.generate(()
                                                        -> new Item(random.nextInt(300), 1 + random.nextInt(9),
                                                                random.nextInt(5000)))
                                        .limit(1 + random.nextInt(5))
                                        .toList()))
                .toList();
    }

    static long byRegion(List<Order> orders, int floor) {
        Map<Region, Long> totals = orders.stream()
                                           .filter(o -> o.total() > floor)
                                           .collect(Collectors.groupingBy(
                                                   Order::region, TreeMap::new, Collectors.summingLong(Order::total)));
        return totals.values().stream().reduce(0L, (a, b) -> a * 7 + b);
    }

    static int bestCustomers(List<Order> orders, Region region) {
        return orders.stream()
                .filter(o -> o.region() == region)
                .sorted(Comparator.comparingLong(Order::total).reversed().thenComparing(Order::id))
                .map(Order::customer)
                .distinct()
                .limit(20)
                .toList()
                .hashCode();
    }

    static long products(List<Order> orders, int quantity) {
        return orders.stream()
                .flatMap(o -> o.items().stream())
                .filter(item -> item.quantity() >= quantity)
                .map(Item::product)
                .collect(Collectors.toSet())
                .size();
    }

    public static void main(String[] args) {
        int scale = Integer.parseInt(args[0]);
        long checksum = 0;
        List<Order> orders = orders(new Random(5));
        for (int i = 0; i < scale; i++) {
            checksum = checksum * 31 + byRegion(orders, i % 100 * 300);
            checksum = checksum * 31 + bestCustomers(orders, Region.values()[i % 4]);
            checksum = checksum * 31 + products(orders, i % 9);
        }
        System.out.println("checksum " + checksum);
    }
}
