package calve.flink;

import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Loads the native library, and holds what src/flink/bridge.cc calls back. */
final class Native {
  /** The system property that names a library to load in place of the jar's. */
  private static final String LIBRARY_PROPERTY = "calve.library";

  private static final Logger LOG = LoggerFactory.getLogger("calve");
  private static boolean loaded;

  private Native() {}

  /** Must come before any native method. A failure can be tried again. */
  static synchronized void load() {
    if (loaded) {
      return;
    }
    // Arrow's allocator takes the thread that loads it for the main one, and crashes if that ends (apache/arrow#50471).
    CompletableFuture<Throwable> outcome = new CompletableFuture<>();
    Thread loader = new Thread(() -> loadAndStay(outcome), "calve-library");
    loader.setDaemon(true);
    loader.start();
    Throwable failure = outcome.join();
    if (failure instanceof Error error) {
      throw error;
    }
    if (failure != null) {
      throw (RuntimeException) failure;
    }
    loaded = true;
  }

  /** The outcome is what failed, or null. Returns only after a failure. */
  private static void loadAndStay(CompletableFuture<Throwable> outcome) {
    try {
      String library = System.getProperty(LIBRARY_PROPERTY);
      if (library == null) {
        BundledLibrary.load();
      } else {
        System.load(Path.of(library).toAbsolutePath().toString());
      }
    } catch (RuntimeException | Error failure) {
      outcome.complete(failure);
      return;
    }
    outcome.complete(null);
    while (true) {
      LockSupport.park();
      Thread.interrupted(); // Or it would not park again.
    }
  }

  /** Keys and values in turn. */
  static String[] flatten(Map<String, String> map) {
    return map.entrySet()
        .stream()
        .flatMap(entry -> Stream.of(entry.getKey(), entry.getValue()))
        .toArray(String[] ::new);
  }

  static Map<String, String> unflatten(String[] pairs) {
    Map<String, String> map = new LinkedHashMap<>();
    for (int at = 0; at < pairs.length; at += 2) {
      map.put(pairs[at], pairs[at + 1]);
    }
    return map;
  }

  private static byte[] encode(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }

  private static String decode(byte[] text) {
    return new String(text, StandardCharsets.UTF_8);
  }

  private static void fail(int kind, byte[] message) {
    throw new CalveException(CalveException.Kind.values()[kind], decode(message));
  }

  private static void log(int level, byte[] message) {
    switch (level) {
      case 0 -> LOG.info("{}", decode(message));
      case 1 -> LOG.warn("{}", decode(message));
      default -> LOG.error("{}", decode(message));
    }
  }
}
