import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.regex.*;

/** Strings, regular expressions, formatting and scanning. */
class Text {
    static void run() {
        for (String text : List.of(" One, two  three ", " \u00c9in, zw\u0113i ")) {
            WarmUp.use(text.trim(), text.strip(), text.isBlank(), text.toUpperCase(), text.toLowerCase(), text.substring(1, 3));
            WarmUp.use(text.split(","), text.split("\\s+"), text.replace("e", "ee"), text.replace('e', 'a'), text.replaceAll("[^a-z]", ""));
            WarmUp.use(text.indexOf("two"), text.lastIndexOf('e'), text.contains("x"), text.startsWith("a"), text.endsWith("z"), text.repeat(2));
            WarmUp.use(text.compareTo("a"), text.equalsIgnoreCase("a"), text.hashCode(), text.lines().toList(), text.matches(".*e?"));
            WarmUp.use(new String(text.toCharArray()), new String(text.getBytes(StandardCharsets.UTF_8), StandardCharsets.UTF_8), text.getBytes());
            WarmUp.use(new StringBuilder(text).append(1).append('c').append(2L).append(0.1).append(true).insert(0, "a").reverse().deleteCharAt(0).toString());
            System.out.println(text);
        }
        WarmUp.use(String.join("-", List.of("a", "b")), String.join("-", "a", "b"), new StringJoiner(",").add("a").toString());
        WarmUp.use(Integer.parseInt("12"), Long.parseLong("12"), Double.parseDouble("1.25e3"), Boolean.parseBoolean("true"), Float.toString(0.1f));
        WarmUp.use(Integer.toHexString(255), Integer.toBinaryString(5), Long.toString(-7), Double.toString(1234.5678), Integer.getInteger("none"));
        WarmUp.use(Character.isDigit('1'), Character.isLetterOrDigit('a'), Character.toUpperCase('a'), Character.isUpperCase('a'), Character.valueOf('a'));
        WarmUp.use(Base64.getDecoder().decode(Base64.getEncoder().encodeToString(new byte[4])), HexFormat.of().formatHex(new byte[2]));
        System.out.println(1L);
        System.out.println(0.5);
        System.out.println(true);
        System.out.println('c');

        System.out.printf("%d %s %5d %-8s %05d %,d %x %c %b %%%n", 1, "a", 2, "b", 3, 1_234_567L, 255, 'c', true);
        WarmUp.use(String.format("%.2f %8.3f %,.1f %e", 1.5, 2.25, 1234.5, 0.1), "%s".formatted(1));
        WarmUp.use(String.format(Locale.ROOT, "%.1f", 1.5), String.format(Locale.US, "%,d", 1234));

        Matcher matcher = Pattern.compile("^(\\w+)=(?<value>\\d{1,3}|[a-f.]+?)\\s*(?:;|$)").matcher("key=12;");
        WarmUp.use(matcher.find(), matcher.group(1), matcher.group("value"), matcher.start(), matcher.matches(), matcher.replaceAll("$1"));
        WarmUp.use(Pattern.compile("\\b\\p{Alpha}{2,}\\b|\\p{L}+").matcher("some words").results().map(MatchResult::group).toList());
        WarmUp.use(Pattern.compile("word", Pattern.CASE_INSENSITIVE).matcher("A WORD").find(), Pattern.compile("\\W+").splitAsStream("a b").count());

        Scanner scanner = new Scanner("12 34 word 1\nline\n");
        WarmUp.use(scanner.hasNextInt(), scanner.nextInt(), scanner.nextLong(), scanner.next(), scanner.nextDouble(), scanner.nextLine(), scanner.hasNextLine());
        WarmUp.use(new Scanner(System.in).hasNext(), new StringTokenizer("a b").nextToken());
    }
}
