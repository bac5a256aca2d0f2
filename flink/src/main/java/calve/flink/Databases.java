package calve.flink;

/** See src/flink/catalog/databases.cc. Each takes the handle of a NativeCatalog. A missing database is NOT_FOUND. */
final class Databases {
  private Databases() {}

  /** Those of the top level. */
  static native String[] list(long catalog);

  static native String[] tables(long catalog, String name);

  static native String[] properties(long catalog, String name);

  /** False if it exists already. */
  static native boolean create(long catalog, String name, String[] properties);

  static native void replaceProperties(long catalog, String name, String[] properties);

  /** CONFLICT if it is not empty. */
  static native void drop(long catalog, String name);
}
