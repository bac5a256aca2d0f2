package calve.flink;

import java.util.List;

/** A calve::Table, at the version last seen. For one thread at a time. It may outlive its catalog's handle. */
final class NativeTable extends NativeHandle {
  /** The name is the parts of the namespace and then the table's own. NOT_FOUND if there is no such table. */
  NativeTable(NativeCatalog catalog, List<String> name) {
    super(() -> load(catalog.handle, name.toArray(String[] ::new)));
  }

  private static native long load(long catalog, String[] name);
}
