import java.sql.*;
import org.h2.tools.Server;

/** H2 on loopback. Clients move money between accounts, whose sum and history must always add up. */
public class Database {
    static final int ACCOUNTS = 2000;

    static long query(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement(); ResultSet rows = statement.executeQuery(sql)) {
            rows.next();
            return rows.getLong(1);
        }
    }

    public static void main(String[] args) throws Exception {
        System.setProperty("h2.bindAddress", "127.0.0.1");
        Server server = Server.createTcpServer("-tcpPort", "0", "-ifNotExists", "-baseDir", ".").start();
        String url = "jdbc:h2:tcp://127.0.0.1:" + server.getPort() + "/./bank;LOCK_TIMEOUT=600000;CACHE_SIZE=2048";
        Connection keeper = DriverManager.getConnection(url);
        keeper.createStatement().execute("create table account(id int primary key, balance bigint, paid bigint, note varchar);"
                + "create index on account(note);"
                + "insert into account select x, 1000, 0, '' from system_range(0, " + (ACCOUNTS - 1) + ")");
        Soak.repeat(3, Long.parseLong(args[1]), random -> {
            try (Connection connection = DriverManager.getConnection(url); PreparedStatement update =
                    connection.prepareStatement("update account set balance = balance + ?1, paid = paid - ?1, note = ?2 where id = ?3")) {
                connection.setAutoCommit(false);
                int amount = random.nextInt(100);
                // Locking in ascending order rules out deadlocks.
                for (int id : random.ints(2, 0, ACCOUNTS).sorted().toArray()) {
                    update.setInt(1, amount = -amount);
                    update.setString(2, Long.toHexString(random.nextLong()));
                    update.setInt(3, id);
                    Soak.expect(1, update.executeUpdate());
                }
                connection.createStatement().execute(random.nextInt(10) == 0 ? "rollback" : "commit");
                if (random.nextInt(20) == 0) {
                    Soak.expect(1000L * ACCOUNTS, query(connection, "select sum(balance) from account"));
                    Soak.expect(0L, query(connection, "select count(*) from account where balance + paid <> 1000"));
                }
            }
        });
        Soak.watch(Long.parseLong(args[0]));
    }
}
