package calve.flink;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.catalog.TableDistribution;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.utils.TypeConversions;

/** Flink's descriptions of tables, to and from those of src/flink/catalog. */
final class Tables {
  private static final String COMMENT = "comment";

  private Tables() {}

  /** A table's name in Flink, where `orders$files` is a metadata table of `orders`. */
  record Name(String database, String table, String metadataTable) {
    static Name of(String database, String object) {
      Native.load();
      int dollar = object.lastIndexOf('$');
      boolean isMetadata = dollar > 0 && isMetadataTable(object.substring(dollar + 1));
      return isMetadata ? new Name(database, object.substring(0, dollar), object.substring(dollar + 1))
                        : new Name(database, object, "");
    }

    static Name of(ObjectPath path) {
      return of(path.getDatabaseName(), path.getObjectName());
    }

    String[] parts() {
      return Stream.concat(Stream.of(database.split("\\.", -1)), Stream.of(table)).toArray(String[] ::new);
    }

    /** As parts(), for a statement that changes the table. */
    String[] partsToChange() {
      if (!metadataTable.isEmpty()) {
        throw new ValidationException(table + "$" + metadataTable + " names a metadata table, which is only read");
      }
      return parts();
    }
  }

  /** {@code asOfMillis} may be null. */
  static JsonNode describe(NativeTable table, String metadataTable, Long asOfMillis) {
    return Json.parse(describe(table.handle, metadataTable, asOfMillis != null, asOfMillis != null ? asOfMillis : 0));
  }

  static CatalogTable toFlink(JsonNode description, Long asOfMillis) {
    Schema.Builder schema = Schema.newBuilder();
    for (RowType.RowField field : TypeMapping.toFlink(description.get("schema")).getFields()) {
      schema.column(field.getName(), TypeConversions.fromLogicalToDataType(field.getType()));
      field.getDescription().ifPresent(schema::withComment);
    }
    if (!description.path("key").isEmpty()) {
      schema.primaryKey(Json.strings(description.get("key")));
    }
    Map<String, String> options = Json.stringMap(description.path("options"));
    return CatalogTable.newBuilder()
        .schema(schema.build())
        .comment(options.remove(COMMENT))
        .partitionKeys(Json.strings(description.path("partition-keys")))
        .options(options)
        .snapshot(asOfMillis)
        .build();
  }

  static JsonNode toIceberg(CatalogBaseTable written) {
    if (!(written instanceof ResolvedCatalogTable table)) {
      throw new ValidationException("a Calve catalog keeps only tables of Flink. Use CREATE TEMPORARY VIEW");
    }
    Map<String, String> options = new LinkedHashMap<>(table.getOptions());
    if (options.containsKey("connector")) {
      throw new ValidationException(
          "a Calve catalog keeps only Iceberg tables. For a 'connector', use CREATE TEMPORARY TABLE");
    }
    ResolvedSchema schema = table.getResolvedSchema();
    if (!schema.getWatermarkSpecs().isEmpty()) {
      throw new ValidationException(
          "an Iceberg table has no WATERMARK. Use a temporary table with 'connector'='calve'");
    }
    if (!table.getComment().isEmpty()) {
      options.put(COMMENT, table.getComment());
    }
    ObjectNode json = Json.object().set("schema", columns(schema.getColumns()));
    json.set("options", Json.of(options));
    json.set("partition-keys", Json.of(table.getPartitionKeys()));
    schema.getPrimaryKey().ifPresent(key -> json.set("key", Json.of(key.getColumns())));
    table.getDistribution().ifPresent(buckets -> {
      boolean isHash = buckets.getKind() != TableDistribution.Kind.RANGE && buckets.getBucketKeys().size() == 1;
      if (!isHash || buckets.getBucketCount().isEmpty()) {
        throw new ValidationException("Iceberg's buckets take the form DISTRIBUTED BY HASH(column) INTO n BUCKETS");
      }
      json.put("bucket-key", buckets.getBucketKeys().get(0)).put("buckets", buckets.getBucketCount().get());
    });
    return json;
  }

  /** As an Iceberg schema. */
  static JsonNode columns(List<Column> columns) {
    List<RowType.RowField> fields = new ArrayList<>();
    for (Column column : columns) {
      if (!column.isPhysical()) {
        throw new ValidationException("an Iceberg table has no computed or METADATA columns, such as "
            + column.getName() + ". Use a temporary table with 'connector'='calve'");
      }
      LogicalType type = column.getDataType().getLogicalType();
      fields.add(new RowType.RowField(column.getName(), type, column.getComment().orElse(null)));
    }
    return TypeMapping.toIceberg(new RowType(fields));
  }

  static native void create(long catalog, String[] catalogOptions, String[] name, String definition);

  static native void alter(long table, String steps);

  static native void drop(long catalog, String[] name);

  static native void rename(long catalog, String[] from, String[] to);

  private static native boolean isMetadataTable(String name);

  private static native String describe(long table, String metadataTable, boolean travels, long asOfMillis);
}
