// Lines written to and read from a file, and small random reads.
// arguments: 2000000
// interpreted: 200000

import java.io.BufferedReader;
import java.io.BufferedWriter;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;

public class TextFiles {
    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[0]);
        long sum = 0;
        Path file = Files.createTempFile("lines", ".txt");
        try (BufferedWriter out = Files.newBufferedWriter(file)) {
            for (int i = 0; i < size; i++) out.write("line " + i + " of the file\n");
        }
        try (BufferedReader in = Files.newBufferedReader(file)) {
            for (String line; (line = in.readLine()) != null; ) sum += line.length();
        }
        try (RandomAccessFile in = new RandomAccessFile(file.toFile(), "r")) {
            for (int i = 0; i < size / 20; i++) {
                in.seek(i * 97L);
                sum += in.read();
            }
        }
        Files.delete(file);
        System.out.println(sum);
    }
}
