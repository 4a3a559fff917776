import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.VarHandle;
import java.util.function.LongSupplier;

/** What generated programs share, and the driver: {@code Support <passes> <class>...} prints a digest for each. */
public class Support {
    static final int[] INTS = {0, 1, -1, 2, 7, 8, 31, 32, 255, 65536, Integer.MAX_VALUE, Integer.MIN_VALUE, 123456789};
    static final long[] LONGS = {0, 1, -1, 63, 64, 1L << 32, Long.MAX_VALUE, Long.MIN_VALUE, 0x123456789ABCDEFL};
    static final double[] DOUBLES = {0.0, -0.0, 1.5, -2.25, 1e18, -1e300, Double.MIN_VALUE, Double.NaN, 1 / 0.0, 3e9, 0.1};
    static final VarHandle CELL_INT, INT_ELEMENT = MethodHandles.arrayElementVarHandle(int[].class);
    static final MethodHandle BLEND;

    static {
        try {
            CELL_INT = MethodHandles.lookup().findVarHandle(Cell.class, "i", int.class);
            MethodHandle mix = MethodHandles.lookup().findStatic(Support.class, "mix", MethodType.methodType(long.class, long.class, long.class));
            BLEND = MethodHandles.insertArguments(mix, 0, 17L);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static class Cell {
        int i;
        long l;
        float f;
        double d;
        boolean z;
        byte b;
        char c;
        short s;
        volatile int v;
        Cell next;
        Object any;

        Cell(int i, long l) {
            this.i = i;
            this.l = l;
        }

        Cell link(Cell next) {
            this.next = next;
            return this;
        }

        synchronized int bump(int by) {
            return i += by;
        }

        long digest() {
            return mix(mix(mix(i, l), mix(bits(f), bits(d))), mix(z ? b : c, s + v));
        }
    }

    record Pair(int first, long second) {}

    static class Failure extends RuntimeException {
        final int code;

        Failure(int code) {
            this.code = code;
        }
    }

    static long mix(long digest, long value) {
        return Long.rotateLeft(digest * 0x9E3779B97F4A7C15L, 23) ^ value;
    }

    static long bits(double value) {
        return Double.doubleToLongBits(value);
    }

    static long blend(long value) {
        try {
            return (long) BLEND.invokeExact(value);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    static int kind(Object object) {
        return object == null ? 0 : object.getClass().getName().hashCode();
    }

    /** The exception's class, and the lines of the program's frames. */
    static long where(RuntimeException thrown) {
        long digest = kind(thrown);
        for (StackTraceElement frame : thrown.getStackTrace()) {
            if (frame.getClassName().startsWith("Program")) digest = mix(digest, frame.getLineNumber());
        }
        return digest;
    }

    public static void main(String[] args) throws ReflectiveOperationException {
        LongSupplier[] programs = new LongSupplier[args.length - 1];
        long[] digests = new long[programs.length];
        // Later passes meet the code that was compiled in the background meanwhile.
        for (int pass = Integer.parseInt(args[0]); pass > 0; pass--) {
            for (int i = 0; i < programs.length; i++) {
                if (programs[i] == null) programs[i] = (LongSupplier) Class.forName(args[i + 1]).getConstructor().newInstance();
                digests[i] = mix(digests[i], programs[i].getAsLong());
                if (pass == 1) System.out.println(args[i + 1] + " " + digests[i]);
            }
        }
    }
}
