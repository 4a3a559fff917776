import java.util.Comparator;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.*;

/** Concatenation, lambdas, records and enums. */
class Language {
    record Pair(String name, int count) {}
    record Point(int x, int y) {}
    record Mixed(long id, double weight, boolean valid, char mark, List<String> tags) {}
    record Single(Object value) {}
    enum Colour { RED, GREEN }

    static void run() throws Exception {
        concatenate("s", new Object(), 1, 2L, 3.5, 'c', true, 4.5f);
        lambdas("s", 1);
        for (Object value : List.of(new Pair("a", 1), new Point(1, 2), new Mixed(1, 2, true, 'c', List.of()), new Single(""))) {
            WarmUp.use(value.toString(), value.hashCode(), value.equals(value));
        }
        WarmUp.use(Colour.valueOf("RED").compareTo(Colour.values()[1]), Colour.GREEN.name());
        try {
            throw new IllegalStateException("outer", new IllegalArgumentException("inner"));
        } catch (RuntimeException e) {
            e.printStackTrace(System.out);
            WarmUp.use(e.getMessage(), e.getStackTrace(), e.getClass().getSimpleName());
        }
    }

    static void concatenate(String s, Object o, int i, long l, double d, char c, boolean b, float f) {
        WarmUp.use("a" + s + o + i + l + d + c + b + f, s + "\u2026");
    }

    static void lambdas(String s, int i) throws Exception {
        Supplier<StringBuilder> made = StringBuilder::new;
        Function<String, Integer> length = String::length;
        BiFunction<Integer, Integer, Integer> sum = Integer::sum;
        BinaryOperator<String> joined = String::concat;
        UnaryOperator<String> same = text -> text;
        Consumer<Object> print = System.out::println;
        BiConsumer<String, Integer> pair = (key, value) -> {};
        Predicate<String> empty = String::isEmpty;
        IntBinaryOperator product = (x, y) -> x * y;
        IntFunction<int[]> ints = int[]::new;
        ToDoubleFunction<Integer> widened = Integer::intValue;
        Callable<String> bound = s::trim;
        Comparator<String> order = (x, y) -> x.length() - y.length();
        print.accept(s);
        pair.accept(s, i);
        WarmUp.use(made.get(), length.andThen(Function.identity()).apply(s), sum.apply(i, i), joined.apply(s, s));
        WarmUp.use(same.apply(s), empty.negate().and(empty).or(empty).test(s), product.applyAsInt(i, i), ints.apply(i));
        WarmUp.use(widened.applyAsDouble(i), bound.call(), order.compare(s, s));
    }
}
