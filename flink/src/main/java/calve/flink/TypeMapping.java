package calve.flink;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ArrayNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.BinaryType;
import org.apache.flink.table.types.logical.BooleanType;
import org.apache.flink.table.types.logical.DateType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.DoubleType;
import org.apache.flink.table.types.logical.FloatType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LocalZonedTimestampType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.NullType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.TimeType;
import org.apache.flink.table.types.logical.TimestampType;
import org.apache.flink.table.types.logical.VarBinaryType;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.flink.table.types.logical.VariantType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/** Flink's types to and from Iceberg's, which are in the JSON form of the spec. docs/flink-sql.md has the table. */
final class TypeMapping {
  private int lastId;

  private TypeMapping() {}

  /** The field ids are distinct, and mean nothing more. A type that Iceberg lacks is a ValidationException. */
  static JsonNode toIceberg(RowType columns) {
    return new TypeMapping().struct(columns, "");
  }

  static RowType toFlink(JsonNode schema) {
    List<RowType.RowField> fields = new ArrayList<>();
    for (JsonNode field : schema.get("fields")) {
      LogicalType type = flinkType(field.get("type"), field.get("required").asBoolean());
      fields.add(new RowType.RowField(field.get("name").asText(), type, field.path("doc").textValue()));
    }
    return new RowType(false, fields);
  }

  private static LogicalType flinkType(JsonNode type, boolean required) {
    LogicalType mapped = type.isTextual() ? flinkPrimitive(type.asText()) : flinkNested(type);
    return mapped instanceof NullType ? mapped : mapped.copy(!required);
  }

  private static LogicalType flinkNested(JsonNode type) {
    String kind = type.get("type").asText();
    if (kind.equals("list")) {
      return new ArrayType(flinkType(type.get("element"), type.get("element-required").asBoolean()));
    }
    if (kind.equals("map")) {
      LogicalType value = flinkType(type.get("value"), type.get("value-required").asBoolean());
      return new MapType(flinkType(type.get("key"), true), value);
    }
    return toFlink(type);
  }

  private static LogicalType flinkPrimitive(String name) {
    String[] parts = name.split("[\\[\\](), ]+");
    return switch (parts[0]) {
      case "boolean" -> new BooleanType();
      case "int" -> new IntType();
      case "long" -> new BigIntType();
      case "float" -> new FloatType();
      case "double" -> new DoubleType();
      case "decimal" -> new DecimalType(Integer.parseInt(parts[1]), Integer.parseInt(parts[2]));
      case "date" -> new DateType();
      case "time" -> new TimeType(3);
      case "timestamp" -> new TimestampType(6);
      case "timestamp_ns" -> new TimestampType(9);
      case "timestamptz" -> new LocalZonedTimestampType(6);
      case "timestamptz_ns" -> new LocalZonedTimestampType(9);
      case "string" -> VarCharType.STRING_TYPE;
      case "uuid" -> new BinaryType(16);
      case "fixed" -> new BinaryType(Integer.parseInt(parts[1]));
      case "binary", "geometry", "geography" -> new VarBinaryType(VarBinaryType.MAX_LENGTH);
      case "variant" -> new VariantType();
      case "unknown" -> new NullType();
      default -> throw new ValidationException("Flink has no type for " + name);
    };
  }

  private JsonNode struct(RowType row, String prefix) {
    ObjectNode struct = Json.object().put("type", "struct");
    ArrayNode fields = struct.putArray("fields");
    for (RowType.RowField field : row.getFields()) {
      ObjectNode json = fields.addObject().put("id", ++lastId).put("name", field.getName());
      json.put("required", !field.getType().isNullable());
      json.set("type", icebergType(field.getType(), prefix + field.getName()));
      field.getDescription().ifPresent(doc -> json.put("doc", doc));
    }
    return struct;
  }

  private ObjectNode withChild(ObjectNode parent, String role, LogicalType type, String path) {
    parent.put(role + "-id", ++lastId).put(role + "-required", !type.isNullable());
    return parent.set(role, icebergType(type, path + "." + role));
  }

  private JsonNode map(LogicalType key, LogicalType value, String path) {
    return withChild(withChild(Json.object().put("type", "map"), "key", key, path), "value", value, path);
  }

  private JsonNode icebergType(LogicalType type, String path) {
    List<LogicalType> children = type.getChildren();
    return switch (type.getTypeRoot()) {
      case ROW -> struct((RowType) type, path + ".");
      case ARRAY -> withChild(Json.object().put("type", "list"), "element", children.get(0), path);
      case MAP -> map(children.get(0), children.get(1), path);
      case MULTISET -> map(children.get(0), new IntType(false), path);
      default -> Json.of(icebergPrimitive(type, path));
    };
  }

  private static String icebergPrimitive(LogicalType type, String path) {
    return switch (type.getTypeRoot()) {
      case BOOLEAN -> "boolean";
      case TINYINT, SMALLINT, INTEGER -> "int";
      case BIGINT -> "long";
      case FLOAT -> "float";
      case DOUBLE -> "double";
      case DECIMAL -> "decimal(" + LogicalTypeChecks.getPrecision(type) + ", " + LogicalTypeChecks.getScale(type) + ")";
      case DATE -> "date";
      case TIME_WITHOUT_TIME_ZONE -> "time";
      case TIMESTAMP_WITHOUT_TIME_ZONE -> hasNanos(type) ? "timestamp_ns" : "timestamp";
      case TIMESTAMP_WITH_LOCAL_TIME_ZONE -> hasNanos(type) ? "timestamptz_ns" : "timestamptz";
      case CHAR, VARCHAR -> "string";
      case BINARY -> "fixed[" + LogicalTypeChecks.getLength(type) + "]";
      case VARBINARY -> "binary";
      case VARIANT -> "variant";
      case NULL -> "unknown";
      default ->
        throw new ValidationException("column " + path + " is " + type.asSummaryString() + ", which Iceberg lacks");
    };
  }

  private static boolean hasNanos(LogicalType type) {
    return LogicalTypeChecks.getPrecision(type) > 6;
  }
}
