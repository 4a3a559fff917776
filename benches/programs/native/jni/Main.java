// Calls into C through JNI, and the JNI functions that libraries use most.
// prepare: cc -O2 -shared -fPIC -I"$JAVA_HOME"/include{,/linux} -o libwork.so work.c
// options: -Djava.library.path=. --enable-native-access=ALL-UNNAMED
// arguments: 4000000
// interpreted: 1000000

import static support.Timings.run;

public class Main {
    int field = 1;

    static native int add(int first, int second);
    static native double scale(double value, float factor);
    native int readField();
    native int callBack(int value);
    static native int critical(byte[] bytes);
    static native int region(byte[] bytes);
    static native String copy(String text);

    int next(int value) {
        return value + 1;
    }

    public static void main(String[] args) {
        System.loadLibrary("work");
        int steps = Integer.parseInt(args[0]);
        Main object = new Main();
        byte[] bytes = new byte[4096];
        run("call", steps, n -> { long sum = 0; for (int i = 0; i < n; i++) sum += add(i, 1); return sum; });
        run("floating", steps, n -> { long sum = 0; for (int i = 0; i < n; i++) sum += (long) scale(i, 2); return sum; });
        run("field", steps, n -> { long sum = 0; for (int i = 0; i < n; i++) sum += object.readField(); return sum; });
        run("callback", steps / 4, n -> { long sum = 0; for (int i = 0; i < n; i++) sum += object.callBack(i); return sum; });
        run("critical", steps / 2, n -> { long sum = 0; for (int i = 0; i < n; i++) sum += critical(bytes); return sum; });
        run("region", steps / 2, n -> { long sum = 0; for (int i = 0; i < n; i++) sum += region(bytes); return sum; });
        run("string", steps / 4, n -> { long sum = 0; for (int i = 0; i < n; i++) sum += copy("some text").length(); return sum; });
    }
}
