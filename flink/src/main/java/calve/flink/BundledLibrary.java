package calve.flink;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.util.FileUtils;

/** Loads the native library that tools/package/jar.py put in the jar. */
final class BundledLibrary {
  private BundledLibrary() {}

  /**
   * Unpacks into a folder of this process's own. What is loaded is deleted at once, so a process that is killed leaves
   * only plug-ins and time zones behind.
   */
  static void load() {
    String platform = System.getProperty("os.name") + " on " + System.getProperty("os.arch");
    if (!platform.equals("Linux on amd64")) {
      throw new CalveException(CalveException.Kind.USAGE, "Calve runs on x86-64 Linux, and this is " + platform);
    }
    Path folder = null;
    try (InputStream index = open("index")) {
      folder = Files.createTempDirectory("calve-native-").toRealPath();
      for (String name : new String(index.readAllBytes(), StandardCharsets.UTF_8).split("\n")) {
        try (InputStream content = open(name)) {
          Files.createDirectories(folder.resolve(name).getParent());
          Files.copy(content, folder.resolve(name));
        }
      }
      System.load(folder.resolve("lib/libcalve_flink.so").toString());
      String mapped = new String(Files.readAllBytes(Path.of("/proc/self/maps")), StandardCharsets.UTF_8);
      for (Path file : tree(folder)) {
        if (mapped.contains(file + "\n")) {
          Files.delete(file);
        } else {
          file.toFile().deleteOnExit();
        }
      }
    } catch (IOException | UnsatisfiedLinkError failure) {
      remove(folder);
      throw new CalveException(CalveException.Kind.IO,
          "cannot load Calve's native library: " + failure + ". java.io.tmpdir needs room, and no noexec mount");
    }
  }

  private static InputStream open(String name) throws IOException {
    InputStream content = BundledLibrary.class.getResourceAsStream("/calve/native/" + name);
    if (content == null) {
      throw new IOException("the jar lacks calve/native/" + name);
    }
    return content;
  }

  /** Parents first. */
  private static List<Path> tree(Path folder) throws IOException {
    try (Stream<Path> paths = Files.walk(folder)) {
      return paths.toList();
    }
  }

  /** A job that restarts would otherwise fill the disk. */
  private static void remove(Path folder) {
    if (folder != null) {
      FileUtils.deleteDirectoryQuietly(folder.toFile());
    }
  }
}
