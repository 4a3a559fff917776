// Methods, constructors, fields and arrays through core reflection.
// arguments: 6000000
// interpreted: 600000

import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Method;

public class Reflection {
    int total;

    int add(int amount, String note) {
        return total += amount + note.length();
    }

    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        Method add = Reflection.class.getDeclaredMethod("add", int.class, String.class);
        Constructor<Reflection> make = Reflection.class.getDeclaredConstructor();
        Field total = Reflection.class.getDeclaredField("total");
        Object numbers = Array.newInstance(int.class, 8);
        for (int i = 0; i < size; i++) {
            Reflection target = make.newInstance();
            total.setInt(target, i);
            sum += (Integer) add.invoke(target, i & 63, "text") + total.getInt(target);
            if (i % 16 == 0) Array.setInt(numbers, i & 7, Reflection.class.getDeclaredMethod("add", int.class, String.class).getModifiers());
        }
        System.out.println(sum);
    }
}
