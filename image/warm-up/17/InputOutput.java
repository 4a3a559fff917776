import java.io.*;
import java.nio.ByteBuffer;
import java.nio.file.*;
import java.util.*;
import java.util.stream.Stream;

/** Files, in the current folder, and streams. */
class InputOutput {
    static void run() throws IOException {
        WarmUp.use(new BufferedReader(new InputStreamReader(System.in)).readLine(), System.in.readAllBytes());
        PrintWriter out = new PrintWriter(new BufferedWriter(new OutputStreamWriter(System.out)));
        out.println("line");
        out.print(1);
        out.printf("%s%n", "formatted");
        out.flush();

        Path folder = Files.createDirectories(Path.of("made", "here"));
        Path file = folder.resolve("notes.txt");
        Files.writeString(file, "one\n");
        Files.write(file, List.of("two"), StandardOpenOption.APPEND);
        WarmUp.use(Files.readString(file), Files.readAllLines(file), Files.readAllBytes(file), Files.size(file), Files.exists(file));
        WarmUp.use(Files.isDirectory(file), Files.isRegularFile(file), Files.getLastModifiedTime(file).toMillis(), Paths.get("a").toUri());
        WarmUp.use(file.getFileName().toString(), file.getParent(), file.toAbsolutePath().normalize(), folder.relativize(file), file.toRealPath());
        try (Stream<String> lines = Files.lines(file); Stream<Path> all = Files.walk(folder); Stream<Path> some = Files.list(folder)) {
            WarmUp.use(lines.count(), all.sorted().toList(), some.count());
        }
        try (Writer writer = Files.newBufferedWriter(file); BufferedReader reader = Files.newBufferedReader(file)) {
            writer.write("text");
            WarmUp.use(reader.readLine());
        }
        File old = file.toFile();
        try (Writer writer = new FileWriter(old); BufferedReader reader = new BufferedReader(new FileReader(old))) {
            writer.write("key=value\n");
            WarmUp.use(reader.lines().toList());
        }
        try (InputStream in = new BufferedInputStream(new FileInputStream(old))) {
            new Properties().load(in);
        }
        WarmUp.use(old.exists(), old.length(), old.getName(), old.getAbsolutePath(), old.getParentFile().listFiles());
        Files.delete(file);

        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        new DataOutputStream(bytes).writeInt(1);
        WarmUp.use(new DataInputStream(new ByteArrayInputStream(bytes.toByteArray())).readInt(), bytes.toString());
        WarmUp.use(ByteBuffer.allocate(16).putInt(1).putLong(2).flip().getInt(), new StringWriter().append("a").toString(), new StringReader("a").read());
    }
}
