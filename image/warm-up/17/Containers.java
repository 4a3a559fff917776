import java.math.*;
import java.util.*;
import java.util.concurrent.*;

/** Collections, arrays and numbers. */
class Containers {
    static void run() {
        List<Integer> numbers = new ArrayList<>();
        for (int n = 0; n < 70; n++) {
            numbers.add(n * 37 % 71);
        }
        for (Collection<Integer> each : List.<Collection<Integer>>of(new ArrayList<>(), new LinkedList<>(), new ArrayDeque<>(),
                new PriorityQueue<>(), new PriorityQueue<>(Comparator.reverseOrder()), new HashSet<>(), new LinkedHashSet<>(),
                new TreeSet<>(), new Stack<>(), new CopyOnWriteArrayList<>())) {
            collection(each, numbers);
        }
        for (Map<Integer, Integer> each : List.<Map<Integer, Integer>>of(new HashMap<>(), new LinkedHashMap<>(),
                new TreeMap<>(), new ConcurrentHashMap<>())) {
            map(each, numbers);
        }
        sorting(numbers);
        WarmUp.use(List.of(1, 2, 3).toString(), List.copyOf(numbers).subList(1, 3), Set.of(1, 2, 3).toString(), Set.copyOf(numbers));
        WarmUp.use(Map.of(1, 2).get(1), Map.of(1, 2, 3, 4).toString(), Map.entry(1, 2), Arrays.asList(1, 2).toString());
        WarmUp.use(Collections.unmodifiableList(numbers).toString(), Collections.unmodifiableMap(Map.of()), Collections.nCopies(2, 1));
        WarmUp.use(EnumSet.allOf(TimeUnit.class).toString(), new EnumMap<>(Map.of(TimeUnit.DAYS, 1)).toString(), new BitSet(9));
        WarmUp.use(Optional.of(1).map(n -> n).filter(n -> n > 0).orElse(0), Objects.hash(1, 2), Objects.requireNonNullElse(1, 2));
        arithmetic();
    }

    static void collection(Collection<Integer> each, List<Integer> numbers) {
        each.addAll(numbers);
        each.add(99);
        each.remove(99);
        each.removeIf(n -> n == 1);
        each.forEach(n -> {});
        WarmUp.use(each.contains(2), each.isEmpty(), each.toString(), each.toArray(new Integer[0]), each.hashCode(), each.stream().count());
        if (each instanceof Queue<Integer> queue) {
            WarmUp.use(queue.offer(1), queue.peek(), queue.poll());
        }
        if (each instanceof Deque<Integer> deque) {
            deque.push(1);
            WarmUp.use(deque.pop(), deque.pollLast());
        }
        if (each instanceof List<Integer> list) {
            WarmUp.use(list.set(0, list.get(1)), list.remove(0), list.indexOf(3), list.equals(numbers), list.subList(1, 3).toString());
        }
        each.clear();
    }

    static void map(Map<Integer, Integer> each, List<Integer> numbers) {
        numbers.forEach(n -> each.put(n, n));
        WarmUp.use(each.merge(1, 1, Integer::sum), each.computeIfAbsent(99, n -> n), each.compute(2, (key, value) -> key));
        WarmUp.use(each.getOrDefault(3, 0), each.putIfAbsent(4, 4), each.containsKey(5), each.remove(6), each.get(7));
        WarmUp.use(each.toString(), each.keySet().toString(), each.values().toString(), each.equals(each), new TreeMap<>(each));
        WarmUp.use(each.entrySet().stream().count(), each.values().stream().count(), new ArrayList<>(each.entrySet()));
        each.forEach((key, value) -> {});
    }

    static void sorting(List<Integer> numbers) {
        new ArrayList<>(numbers).sort(Comparator.<Integer>comparingInt(n -> n % 3).thenComparing(n -> n).reversed());
        new ArrayList<>(numbers).sort(Comparator.<Integer, Integer>comparing(n -> n).thenComparingInt(n -> n));
        WarmUp.use(Comparator.<Integer>comparingDouble(n -> n).compare(1, 2), Comparator.<Integer>comparingLong(n -> n).compare(1, 2));
        WarmUp.use(Map.Entry.comparingByValue(), Map.Entry.comparingByKey(), Comparator.naturalOrder(), Collections.max(numbers));
        Collections.sort(new ArrayList<>(numbers));
        Collections.reverse(new ArrayList<>(numbers));
        int[] ints = numbers.stream().mapToInt(n -> n).toArray();
        long[] longs = Arrays.stream(ints).asLongStream().toArray();
        Arrays.sort(ints);
        Arrays.sort(longs);
        Arrays.sort("warm".toCharArray());
        WarmUp.use(Arrays.binarySearch(ints, 3), Arrays.toString(ints), Arrays.toString(longs), Arrays.deepToString(new int[2][2]));
        WarmUp.use(Arrays.copyOfRange(ints, 1, 3), Arrays.copyOf(ints, 9), Arrays.equals(ints, ints), Arrays.toString(new double[1]));
        Arrays.fill(ints, 1);
        Arrays.fill(longs, 1);
    }

    static void arithmetic() {
        Random random = new Random(1);
        WarmUp.use(random.nextInt(), random.nextInt(9), random.nextDouble(), random.nextLong(), random.nextBoolean());
        WarmUp.use(Math.round(1.5), Math.floorMod(5, 3), Math.pow(2, 0.5), Math.sqrt(2), Math.floor(1.5), Math.addExact(1, 2));
        BigInteger big = BigInteger.valueOf(123_456_789).pow(5).add(new BigInteger("98765432109876543210"));
        WarmUp.use(big.multiply(big).subtract(BigInteger.ONE).divide(big).mod(BigInteger.TEN).compareTo(big), big.toString());
        BigDecimal price = new BigDecimal("19.99").multiply(BigDecimal.valueOf(3)).add(BigDecimal.valueOf(0.5));
        WarmUp.use(price.divide(BigDecimal.TEN, 2, RoundingMode.HALF_UP).setScale(1, RoundingMode.HALF_EVEN).toString(), price.toPlainString());
    }
}
