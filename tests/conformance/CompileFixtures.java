import java.io.IOException;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import javax.tools.JavaCompiler;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/**
 * Compiles many fixtures, each apart from the others, in one run of the JDK. The first argument is
 * the folder of the package {@code support}; each other is a folder and its options, separated by tabs.
 */
public class CompileFixtures {
    private static final JavaCompiler COMPILER = ToolProvider.getSystemJavaCompiler();

    public static void main(String[] args) throws IOException {
        Path shared = Path.of(args[0]).getParent();
        for (int i = 1; i < args.length; i++) {
            List<String> job = List.of(args[i].split("\t"));
            Path folder = Path.of(job.get(0));
            String out = folder.resolve("out").toString();
            List<String> options = new ArrayList<>(List.of("-d", out, "-cp", out, "-proc:none", "-nowarn"));
            for (String option : job.subList(1, job.size())) {
                options.add(option.replace("$FEATURE", String.valueOf(Runtime.version().feature())));
            }
            // Classes in changed/ replace those that the program was compiled against.
            for (Path sources : List.of(folder, folder.resolve("changed"))) {
                StringWriter errors = new StringWriter();
                if (Files.isDirectory(sources) && !compile(sources, shared, options, errors)) {
                    Files.writeString(folder.resolve(".errors"), errors.toString());
                    break;
                }
            }
        }
    }

    private static boolean compile(Path sources, Path shared, List<String> options, StringWriter errors)
            throws IOException {
        try (StandardJavaFileManager files = COMPILER.getStandardFileManager(null, null, StandardCharsets.UTF_8);
                Stream<Path> entries = Files.list(sources)) {
            List<Path> roots = entries.filter(file -> file.toString().endsWith(".java")).sorted().toList();
            List<String> all = new ArrayList<>(options);
            all.addAll(List.of("-sourcepath", sources + ":" + shared));
            return COMPILER.getTask(errors, files, null, all, null, files.getJavaFileObjectsFromPaths(roots)).call();
        } catch (IllegalArgumentException | IllegalStateException badOption) {
            errors.write(badOption.getMessage());
            return false;
        }
    }
}
