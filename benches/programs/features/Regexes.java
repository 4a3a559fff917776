// Matching, splitting and replacing.
// arguments: 300000
// interpreted: 30000

import java.util.regex.Matcher;
import java.util.regex.Pattern;

public class Regexes {
    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        Pattern request = Pattern.compile("(\\w+) /(\\S*?)(?:\\?id=(\\d+))? HTTP/1\\.[01]"), spaces = Pattern.compile("\\s+");
        for (int i = 0; i < size; i++) {
            String line = "GET /shop/items/" + i % 97 + "?id=" + i + " HTTP/1.1";
            Matcher matcher = request.matcher(line);
            if (matcher.matches()) sum += matcher.group(3).length();
            sum += spaces.split(line).length + spaces.matcher(line).replaceAll("_").length();
        }
        System.out.println(sum);
    }
}
