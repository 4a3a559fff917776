/** What the embedding benchmark calls. */
public class Guest {
    static native int next(int value);

    static int add(int first, int second) {
        return first + second;
    }

    static int callBack(int times) {
        int value = 0;
        while (value < times) {
            value = next(value);
        }
        return value;
    }

    static String same(String text) {
        return text;
    }

    static int last(byte[] bytes) {
        return bytes[bytes.length - 1];
    }
}
