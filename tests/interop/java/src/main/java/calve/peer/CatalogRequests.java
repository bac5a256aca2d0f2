package calve.peer;

import java.io.IOException;
import java.util.Map;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.PartitionSpecParser;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.TableIdentifier;

/** Creates, finds and describes tables. Schemas, specs and metadata are in the specification's JSON. */
final class CatalogRequests {
  static final Map<String, Peer.Handler> HANDLERS = Map.of("create_table", CatalogRequests::createTable, "list_tables",
      CatalogRequests::listTables, "metadata", CatalogRequests::metadata);

  private static Object createTable(Request request) {
    SupportsNamespaces namespaces = (SupportsNamespaces) request.catalog();
    if (!namespaces.namespaceExists(request.identifier().namespace())) {
      namespaces.createNamespace(request.identifier().namespace());
    }
    Schema schema = SchemaParser.fromJson(request.get("schema"));
    request.catalog()
        .buildTable(request.identifier(), schema)
        .withPartitionSpec(PartitionSpecParser.fromJson(schema, request.get("spec")))
        .withProperties(request.strings("properties"))
        .create();
    return null;
  }

  private static Object listTables(Request request) {
    Namespace namespace = Namespace.of(request.text("namespace").split("\\."));
    return request.catalog().listTables(namespace).stream().map(TableIdentifier::toString).sorted().toList();
  }

  private static Object metadata(Request request) throws IOException {
    TableMetadata metadata = ((HasTableOperations) request.table()).operations().current();
    return Map.of(
        "file", metadata.metadataFileLocation(), "content", Peer.JSON.readTree(TableMetadataParser.toJson(metadata)));
  }
}
