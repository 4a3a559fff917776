import static java.util.stream.Collectors.*;

import java.util.*;
import java.util.stream.*;

/** Sequential streams. Parallel ones would start the common pool. */
class Streams {
    static void run() {
        List<String> words = List.of("one", "two", "three", "four", "two");
        WarmUp.use(words.stream().filter(word -> word.length() > 3).map(String::toUpperCase).collect(toList()));
        WarmUp.use(words.stream().distinct().sorted().skip(1).limit(2).toList(), words.stream().collect(joining(", ", "[", "]")));
        WarmUp.use(words.stream().sorted(Comparator.comparing(String::length)).findFirst(), words.stream().collect(joining()));
        WarmUp.use(words.stream().flatMap(Stream::of).peek(word -> {}).collect(toSet()), words.stream().toArray(String[]::new));
        WarmUp.use(words.stream().anyMatch(String::isEmpty), words.stream().allMatch(String::isEmpty), words.stream().noneMatch(String::isEmpty));
        WarmUp.use(words.stream().reduce("", String::concat), words.stream().max(Comparator.naturalOrder()), words.stream().min(String::compareTo));
        WarmUp.use(words.stream().collect(groupingBy(String::length)), words.stream().collect(groupingBy(word -> word, counting())));
        WarmUp.use(words.stream().collect(groupingBy(String::length, TreeMap::new, summingInt(String::length))));
        WarmUp.use(words.stream().collect(partitioningBy(String::isEmpty, mapping(String::length, toCollection(TreeSet::new)))).toString());
        WarmUp.use(words.stream().collect(toMap(word -> word, String::length, Integer::sum)), Stream.of("a").collect(toMap(word -> word, word -> 1)));
        WarmUp.use(words.stream().collect(averagingInt(String::length)), words.stream().collect(summingDouble(String::length)));
        WarmUp.use(words.stream().collect(averagingDouble(String::length)), words.stream().collect(summingLong(String::length)));
        WarmUp.use(words.stream().mapToInt(String::length).sum(), words.stream().mapToLong(String::length).sum());
        WarmUp.use(words.stream().mapToDouble(String::length).sum(), words.stream().mapToDouble(String::length).average());
        words.stream().map(word -> word).forEach(word -> {});

        WarmUp.use(IntStream.range(0, 9).filter(n -> n > 2).map(n -> n * n).boxed().toList(), IntStream.rangeClosed(1, 3).mapToObj(n -> n).toList());
        WarmUp.use(IntStream.of(2, 1).sorted().toArray(), IntStream.of(1, 2).max().getAsInt(), IntStream.of(1, 2).min().orElse(0));
        WarmUp.use(IntStream.of(1, 2).average().orElse(0), IntStream.of(1, 2).summaryStatistics().getMax(), IntStream.of(1).anyMatch(n -> n > 0));
        WarmUp.use(LongStream.rangeClosed(1, 3).reduce(1, (x, y) -> x * y), Stream.iterate(1, n -> n + 1).limit(3).toList());
        WarmUp.use("text".chars().filter(Character::isLetter).count(), Arrays.stream(new String[] {"1"}).mapToInt(Integer::parseInt).toArray());
        IntStream.range(0, 2).forEach(n -> {});
    }
}
