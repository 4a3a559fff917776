// Downcalls, upcalls and access to foreign memory.
// jdks: 25
// options: --enable-native-access=ALL-UNNAMED
// arguments: 4000000
// interpreted: 200000

import static java.lang.foreign.ValueLayout.*;
import static support.Timings.run;

import java.lang.foreign.*;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

public class Foreign {
    static final Linker LINKER = Linker.nativeLinker();
    static final MethodHandle ABS = function("abs", FunctionDescriptor.of(JAVA_INT, JAVA_INT));
    static final MethodHandle STRLEN = function("strlen", FunctionDescriptor.of(JAVA_LONG, ADDRESS));
    static final MethodHandle CALL = LINKER.downcallHandle(FunctionDescriptor.of(JAVA_INT, JAVA_INT));

    interface Step {
        long take(int index) throws Throwable;
    }

    static MethodHandle function(String name, FunctionDescriptor type) {
        return LINKER.downcallHandle(LINKER.defaultLookup().findOrThrow(name), type);
    }

    static int next(int value) {
        return value + 1;
    }

    static void part(String name, int steps, Step step) {
        run(name, steps, count -> {
            try {
                long sum = 0;
                for (int i = 0; i < count; i++) {
                    sum += step.take(i);
                }
                return sum;
            } catch (Throwable unexpected) {
                throw new IllegalStateException(unexpected);
            }
        });
    }

    public static void main(String[] args) throws Exception {
        int steps = Integer.parseInt(args[0]);
        Arena arena = Arena.ofConfined();
        MemorySegment text = arena.allocateFrom("some text");
        FunctionDescriptor type = FunctionDescriptor.of(JAVA_INT, JAVA_INT);
        MemorySegment next = LINKER.upcallStub(MethodHandles.lookup().findStatic(Foreign.class, "next", type.toMethodType()), type, arena);
        part("downcall", steps, i -> (int) ABS.invokeExact(-i));
        part("pointer", steps, i -> (long) STRLEN.invokeExact(text));
        part("upcall", steps / 4, i -> (int) CALL.invokeExact(next, i));
        part("memory", steps, i -> text.get(JAVA_BYTE, i & 7));
    }
}
