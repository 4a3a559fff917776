// Method handles that are constant, variable and behind a mutable call site, and a variable handle.
// arguments: 20000000
// interpreted: 2000000

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.MutableCallSite;
import java.lang.invoke.VarHandle;

public class Handles {
    static final MethodHandle SCALE = find();
    static final MutableCallSite SITE = new MutableCallSite(MethodType.methodType(int.class, int.class));
    static final MethodHandle THROUGH_SITE = SITE.dynamicInvoker();
    static final VarHandle SLOT = MethodHandles.arrayElementVarHandle(int[].class);

    static int scale(int value, int by) {
        return value * by;
    }

    static MethodHandle find() {
        try {
            return MethodHandles.lookup().findStatic(Handles.class, "scale", MethodType.methodType(int.class, int.class, int.class));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        MethodHandle[] varying = {MethodHandles.insertArguments(SCALE, 1, 3), MethodHandles.insertArguments(SCALE, 0, 5)};
        int[] slots = new int[16];
        for (int i = 0; i < size; i++) {
            if (i % (size / 4) == 0) SITE.setTarget(varying[i / (size / 4) & 1]);
            sum += (int) SCALE.invokeExact(i, 2) + (int) varying[i & 1].invokeExact(i) + (int) THROUGH_SITE.invokeExact(i);
            SLOT.setRelease(slots, i & 15, i);
        }
        System.out.println(sum);
    }
}
