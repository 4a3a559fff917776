// A large live heap with churn: old accounts keep receiving young history entries.
// options: -Xmx512m
// arguments: 1300
// interpreted: 1080

public class LiveHeap {
    static final class Entry {
        final long amount;
        final int[] tags;
        Entry previous;

        Entry(long amount, Entry previous) {
            this.amount = amount;
            this.tags = new int[4 + (int) (amount & 7)];
            this.previous = previous;
        }
    }

    static final class Account {
        final byte[] profile = new byte[320];
        Account partner;
        Entry history;
        long balance;

        void post(long amount) {
            balance += amount;
            history = new Entry(amount, history);
            if (history.previous != null) history.previous.previous = null;
        }

        long recent() {
            long total = 0;
            for (Entry e = history; e != null; e = e.previous) total += e.amount + e.tags.length;
            return total;
        }
    }

    static long state = 7;

    static int next(int bound) {
        state = state * 6364136223846793005L + 1442695040888963407L;
        return (int) (state >>> 33) % bound;
    }

    public static void main(String[] args) {
        int scale = Integer.parseInt(args[0]);
        long checksum = 0;
        Account[] accounts = new Account[250_000];
        for (int i = 0; i < accounts.length; i++) accounts[i] = new Account();
        for (int i = 0; i < scale; i++) {
            for (int k = 0; k < 1000; k++) {
                Account from = accounts[next(accounts.length)], to = accounts[next(accounts.length)];
                int amount = next(1000);
                from.post(-amount);
                to.post(amount);
                from.partner = to;
                checksum += to.recent();
                if (k % 8 == 0) {
                    Account closed = accounts[amount = next(accounts.length)];
                    closed.partner = null;
                    accounts[amount] = new Account();
                }
            }
        }
        for (Account a : accounts) checksum = checksum * 31 + a.balance + (a.partner == null ? 0 : a.partner.balance);
        System.out.println("checksum " + checksum);
    }
}
