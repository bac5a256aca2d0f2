package calve.peer;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.Closeable;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.StaticTableOperations;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.hadoop.HadoopFileIO;

/**
 * One request's arguments. It names its table by "metadata_file", or by "table" in the "catalog" with the given
 * properties. The catalog is opened anew each time, so a request sees all that was committed before it.
 */
final class Request implements Closeable {
  private static final Configuration HADOOP = new Configuration();

  static {
    // The default local file system keeps a checksum beside each file, which other engines would leave stale.
    HADOOP.set("fs.file.impl", RawLocalFileSystem.class.getName());
  }

  private final JsonNode body;
  private Catalog catalog;

  Request(JsonNode body) {
    this.body = body;
  }

  boolean has(String name) {
    return body.hasNonNull(name);
  }

  JsonNode get(String name) {
    return body.required(name);
  }

  String text(String name) {
    return get(name).asText();
  }

  Map<String, String> strings(String name) {
    Map<String, String> strings = new HashMap<>();
    body.path(name).properties().forEach(entry -> strings.put(entry.getKey(), entry.getValue().asText()));
    return strings;
  }

  Catalog catalog() {
    if (catalog == null) {
      catalog = CatalogUtil.buildIcebergCatalog("default", strings("catalog"), HADOOP);
    }
    return catalog;
  }

  TableIdentifier identifier() {
    return TableIdentifier.parse(text("table"));
  }

  Table table() {
    if (!has("metadata_file")) {
      Table table = catalog().loadTable(identifier());
      return get("catalog").has("encryption.key-file") ? EncryptedOperations.wrap(table, strings("catalog")) : table;
    }
    String file = text("metadata_file");
    return new BaseTable(new StaticTableOperations(file, new HadoopFileIO(HADOOP)), file);
  }

  @Override
  public void close() throws IOException {
    if (catalog instanceof Closeable open) {
      open.close();
    }
  }
}
