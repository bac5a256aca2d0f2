package calve.flink;

import java.util.Map;

/** A calve::Catalog. Thread-safe. */
final class NativeCatalog extends NativeHandle {
  /** Takes the name and options of CREATE CATALOG. It reads nothing yet. */
  NativeCatalog(String name, Map<String, String> options) {
    super(() -> open(name, Native.flatten(options)));
  }

  private static native long open(String name, String[] options);
}
