// The old synchronized collections, used by one thread.
// arguments: 400000
// interpreted: 40000

public class UncontendedLocks {
    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        java.util.Vector<Integer> vector = new java.util.Vector<>();
        java.util.Hashtable<Integer, Integer> table = new java.util.Hashtable<>();
        for (int round = 0; round < size; round++) {
            StringBuffer text = new StringBuffer();
            vector.clear();
            for (int i = 0; i < 20; i++) {
                vector.add(i);
                table.put(i, round & 127);
                text.append('x');
            }
            sum += vector.get(round % 20) + table.get(3) + text.length();
        }
        System.out.println(sum);
    }
}
