// Requests and replies over a loopback connection.
// arguments: 40000
// interpreted: 4000

import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;

public class Sockets {
    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                Socket client = new Socket(server.getInetAddress(), server.getLocalPort());
                Socket served = server.accept()) {
            client.setTcpNoDelay(true);
            served.setTcpNoDelay(true);
            byte[] message = new byte[256];
            for (int i = 0; i < size; i++) {
                message[9] = (byte) i;
                client.getOutputStream().write(message);
                served.getOutputStream().write(served.getInputStream().readNBytes(message.length));
                sum += client.getInputStream().readNBytes(message.length)[9];
            }
        }
        System.out.println(sum);
    }
}
