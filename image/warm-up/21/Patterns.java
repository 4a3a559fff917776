import java.util.List;

/** The switches of JDK 21. */
class Patterns {
    sealed interface Shape {}
    record Circle(double radius) implements Shape {}
    record Square(int side) implements Shape {}

    static void run() {
        for (Object value : List.of(new Circle(1), new Square(2), "text", 3)) {
            WarmUp.use(switch (value) {
                case Circle(double radius) -> radius;
                case Square square when square.side() > 1 -> square.side();
                case String text -> text.length();
                default -> List.of(value).reversed().getFirst();
            });
        }
    }
}
