// Downcalls to the C library, and access to native memory.
// arguments: 10000000
// interpreted: 1000000
// options: --enable-native-access=ALL-UNNAMED
// jdks: 25

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;

public class ForeignCalls {
    static final MethodHandle STRLEN = Linker.nativeLinker().downcallHandle(
            Linker.nativeLinker().defaultLookup().find("strlen").orElseThrow(),
            FunctionDescriptor.of(ValueLayout.JAVA_LONG, ValueLayout.ADDRESS));

    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment text = arena.allocateFrom("some text"), numbers = arena.allocate(ValueLayout.JAVA_INT, 64);
            for (int i = 0; i < size; i++) {
                numbers.setAtIndex(ValueLayout.JAVA_INT, i & 63, i);
                sum += (long) STRLEN.invokeExact(text) + numbers.getAtIndex(ValueLayout.JAVA_INT, i * 7 & 63);
            }
        }
        System.out.println(sum);
    }
}
