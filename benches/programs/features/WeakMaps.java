// A weak map whose keys keep dying, identity hashes and thread locals.
// arguments: 3000000
// interpreted: 300000

import java.util.Map;
import java.util.WeakHashMap;

public class WeakMaps {
    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        Map<Object, Integer> map = new WeakHashMap<>();
        ThreadLocal<int[]> local = ThreadLocal.withInitial(() -> new int[1]);
        Object[] recent = new Object[1024];
        for (int i = 0; i < size; i++) {
            map.put(recent[i & 1023] = new Object(), i & 127);
            sum += map.get(recent[i & 511]) + local.get()[0]++;
        }
        System.out.println(sum);
    }
}
