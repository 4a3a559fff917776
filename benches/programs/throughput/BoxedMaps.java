// HashMap and TreeMap with boxed and record keys: a stock ledger.
// arguments: 250
// interpreted: 68

import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;

public class BoxedMaps {
    record Slot(int warehouse, int product) {}

    static final class Ledger {
        private final Map<Slot, Integer> stock = new HashMap<>();
        private final Map<Integer, Long> revenue = new HashMap<>();
        private final TreeMap<Integer, Integer> prices = new TreeMap<>();

        void receive(Slot slot, int amount, int price) {
            stock.merge(slot, amount, Integer::sum);
            prices.merge(price, 1, Integer::sum);
        }

        boolean sell(Slot slot, int amount, int offer) {
            Integer held = stock.get(slot);
            Map.Entry<Integer, Integer> price = prices.floorEntry(offer);
            if (held == null || price == null) return false;
            if (held <= amount) {
                stock.remove(slot);
            } else {
                stock.put(slot, held - amount);
            }
            prices.remove(price.getKey());
            revenue.put(slot.product(), revenue.getOrDefault(slot.product(), 0L) + (long) amount * price.getKey());
            return true;
        }

        long audit() {
            long total = stock.size();
            for (Map.Entry<Integer, Long> e : revenue.entrySet()) total += e.getKey() * e.getValue();
            for (int count : prices.subMap(10_000, 20_000).values()) total += count;
            return total;
        }
    }

    public static void main(String[] args) {
        int scale = Integer.parseInt(args[0]);
        long checksum = 0;
        Random random = new Random(3);
        Ledger ledger = new Ledger();
        for (int i = 0; i < scale; i++) {
            for (int k = 0; k < 2000; k++) {
                Slot slot = new Slot(random.nextInt(16), random.nextInt(2000));
                if (random.nextInt(5) < 3) {
                    ledger.receive(slot, 1 + random.nextInt(200), random.nextInt(50_000));
                } else if (ledger.sell(slot, 1 + random.nextInt(400), random.nextInt(50_000))) {
                    checksum++;
                }
            }
            checksum = checksum * 31 + ledger.audit();
        }
        System.out.println("checksum " + checksum);
    }
}
