// Switches on dense and sparse numbers, strings and enums.
// arguments: 30000000
// interpreted: 3000000

public class Switches {
    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        String[] words = "get put post head delete trace patch other".split(" ");
        int state = 1;
        for (int i = 0; i < size; i++) {
            state = switch (state & 15) {
                case 0 -> state + 7;
                case 1, 9 -> state * 3 + i;
                case 2 -> state >>> 1;
                case 3, 11 -> state ^ i;
                case 4 -> state - 5;
                case 5, 6, 7 -> state + (i >> 2);
                default -> i;
            };
            sum += switch ((i & 7) * 1000) {
                case 0 -> 1;
                case 2000 -> 2;
                case 3000, 7000 -> state;
                default -> 4;
            };
            sum += switch (words[i & 7]) {
                case "get", "head" -> 1;
                case "put", "post", "patch" -> 2;
                case "delete" -> 3;
                default -> 0;
            };
            sum += switch (Thread.State.values()[i % 6]) {
                case NEW, TERMINATED -> 1;
                case RUNNABLE -> 2;
                default -> 3;
            };
        }
        System.out.println(sum);
    }
}
