// Calls through dynamic proxies that forward by reflection.
// arguments: 10000000
// interpreted: 1000000

import java.lang.reflect.Proxy;

public class Proxies {
    public interface Account {
        long deposit(int amount);
    }

    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        Account real = amount -> amount * 3L;
        Account proxy = (Account) Proxy.newProxyInstance(Proxies.class.getClassLoader(), new Class<?>[] {Account.class},
                (self, method, arguments) -> method.invoke(real, arguments));
        for (int i = 0; i < size; i++) sum += proxy.deposit(i & 1023);
        System.out.println(sum);
    }
}
