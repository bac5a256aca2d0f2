package calve.flink;

import java.io.Serializable;
import java.util.List;
import java.util.Map;

/** Says where a table is, so that any process of a job can open it. */
public final class CalveTable implements Serializable {
  private static final long serialVersionUID = 1;

  private final String catalogName;
  private final Map<String, String> catalogOptions;
  private final List<String> name;

  private CalveTable(String catalogName, Map<String, String> catalogOptions, List<String> name) {
    this.catalogName = catalogName;
    this.catalogOptions = Map.copyOf(catalogOptions);
    this.name = List.copyOf(name);
  }

  /**
   * Takes the name and options of CREATE CATALOG, and then the parts of the namespace and the table's own name, as in
   * {@code of("lake", Map.of("warehouse", "/data/lake"), "db", "events")}.
   */
  public static CalveTable of(String catalogName, Map<String, String> catalogOptions, String... name) {
    return new CalveTable(catalogName, catalogOptions, List.of(name));
  }

  /** The table as it is now. */
  NativeTable load() {
    try (NativeCatalog catalog = new NativeCatalog(catalogName, catalogOptions)) {
      return new NativeTable(catalog, name);
    }
  }

  /** Leaves out the catalog's options, which may hold secrets. */
  @Override
  public String toString() {
    return String.join(".", name);
  }
}
