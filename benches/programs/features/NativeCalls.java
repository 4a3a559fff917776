// JNI calls with numbers, arrays, strings and a call back.
// arguments: 10000000
// interpreted: 1000000
// prepare: echo '#include <jni.h>' > calls.c
// prepare: echo 'jint Java_NativeCalls_add(JNIEnv *e, jclass c, jint a, jint b) { return a + b; }' >> calls.c
// prepare: echo 'jint Java_NativeCalls_visit(JNIEnv *e, jclass c, jintArray values, jstring text) {' >> calls.c
// prepare: echo '  static jmethodID twice; if (!twice) twice = (*e)->GetStaticMethodID(e, c, "twice", "(I)I");' >> calls.c
// prepare: echo '  jint copy[4]; (*e)->GetIntArrayRegion(e, values, 0, 4, copy);' >> calls.c
// prepare: echo '  return (*e)->CallStaticIntMethod(e, c, twice, copy[3] + (*e)->GetStringLength(e, text)); }' >> calls.c
// prepare: cc -O2 -shared -fPIC -I"$JAVA_HOME/include" -I"$JAVA_HOME/include/linux" -o libcalls.so calls.c

import java.nio.file.Path;

public class NativeCalls {
    static native int add(int a, int b);

    static native int visit(int[] values, String text);

    static int twice(int value) {
        return 2 * value;
    }

    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        System.load(Path.of("libcalls.so").toAbsolutePath().toString());
        int[] values = {1, 2, 3, 4};
        for (int i = 0; i < size; i++) {
            sum += add(i, 1);
            if (i % 8 == 0) sum += visit(values, "text");
        }
        System.out.println(sum);
    }
}
