package calve.flink;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.MultisetType;
import org.apache.flink.table.types.logical.NullType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.flink.types.variant.BinaryVariant;

/** Chooses how values of a Flink type fill a column of the table. Fields are matched by name. */
final class ColumnMatcher {
  private ColumnMatcher() {}

  /** A type that the table's cannot hold is a USAGE error. */
  static NestedColumns.Structs rows(TableColumn table, RowType type) {
    return struct(table, type, "");
  }

  private static NestedColumns.Structs struct(TableColumn column, RowType type, String prefix) {
    List<String> unused = new ArrayList<>(type.getFieldNames());
    ArrowColumn[] children = new ArrowColumn[column.children().size()];
    int[] positions = new int[children.length];
    for (int at = 0; at < children.length; at++) {
      TableColumn child = column.children().get(at);
      unused.remove(child.name());
      positions[at] = type.getFieldIndex(child.name());
      children[at] =
          match(child, positions[at] < 0 ? new NullType() : type.getTypeAt(positions[at]), prefix + child.name());
    }
    if (!unused.isEmpty()) {
      throw new CalveException(CalveException.Kind.USAGE, "the table has no column '" + prefix + unused.get(0) + "'");
    }
    return new NestedColumns.Structs(children, positions, (row, at) -> row.getRow(at, type.getFieldCount()));
  }

  private static ArrowColumn match(TableColumn column, LogicalType type, String path) {
    ArrowColumn found = type.is(LogicalTypeRoot.NULL) ? onlyNulls(column) : tryMatch(column, type, path);
    if (found == null) {
      throw new CalveException(CalveException.Kind.USAGE,
          "the column '" + path + "' has the type " + column.typeText() + ", which cannot hold "
              + type.asSummaryString());
    }
    return found;
  }

  /** Null if they do not match. */
  private static ArrowColumn tryMatch(TableColumn column, LogicalType type, String path) {
    boolean isBinary = type.is(LogicalTypeFamily.BINARY_STRING);
    return switch (column.type()) {
      case "boolean" -> type.is(LogicalTypeRoot.BOOLEAN) ? new FlatColumns.Booleans() : null;
      case "decimal" ->
        type instanceof DecimalType decimal&& decimal.getScale() == column.scale()
                && decimal.getPrecision() <= column.size()
            ? new FlatColumns.Decimals(decimal.getPrecision(), decimal.getScale())
            : null;
      case "string" -> type.is(LogicalTypeFamily.CHARACTER_STRING) ? new FlatColumns.Bytes(true) : null;
      case "binary", "geometry", "geography" -> isBinary ? new FlatColumns.Bytes(false) : null;
      case "uuid", "fixed" -> isBinary ? new FlatColumns.FixedBytes(widthOf(column), path) : null;
      case "variant" -> type.is(LogicalTypeRoot.VARIANT) ? variants() : null;
      case "struct" -> type instanceof RowType row ? struct(column, row, path + ".") : null;
      case "list" -> type instanceof ArrayType array ? list(column, array.getElementType(), path) : null;
      case "map" ->
        type instanceof MapType map            ? map(column, map.getKeyType(), map.getValueType(), path)
            : type instanceof MultisetType set ? map(column, set.getElementType(), new IntType(), path)
                                               : null;
      case "unknown" -> new FlatColumns.Nulls();
      default -> {
        FlatColumns.Bits bits = bitsOf(column.type(), type, path);
        yield bits == null ? null : new FlatColumns.Numbers(widthOf(column), bits);
      }
    };
  }

  /** For a field that the rows lack. */
  private static ArrowColumn onlyNulls(TableColumn column) {
    NullType none = new NullType();
    return switch (column.type()) {
      case "boolean" -> new FlatColumns.Booleans();
      case "string", "binary", "geometry", "geography" -> new FlatColumns.Bytes(false);
      case "variant" -> variants();
      case "struct" -> struct(column, new RowType(List.of()), "");
      case "list" -> new NestedColumns.Lists(onlyNulls(column.children().get(0)), new IntType());
      case "map" ->
        new NestedColumns.Maps(match(column.children().get(0), none, ""), match(column.children().get(1), none, ""),
            new IntType(), new IntType(), "");
      case "unknown" -> new FlatColumns.Nulls();
      default -> new FlatColumns.FixedBytes(widthOf(column), "");
    };
  }

  private static int widthOf(TableColumn column) {
    return switch (column.type()) {
      case "int", "float", "date" -> 4;
      case "uuid", "decimal" -> 16;
      case "fixed" -> column.size();
      default -> 8;
    };
  }

  private static FlatColumns.Bits bitsOf(String target, LogicalType type, String path) {
    boolean isInteger = target.equals("int") || target.equals("long");
    return switch (type.getTypeRoot()) {
      case TINYINT -> isInteger ? RowData::getByte : null;
      case SMALLINT -> isInteger ? RowData::getShort : null;
      case INTEGER -> isInteger ? RowData::getInt : null;
      case BIGINT -> target.equals("long") ? RowData::getLong : null;
      case FLOAT ->
        switch (target) {
          case "float" -> (row, at) -> Float.floatToRawIntBits(row.getFloat(at));
          case "double" -> (row, at) -> Double.doubleToRawLongBits(row.getFloat(at));
          default -> null;
        };
      case DOUBLE -> target.equals("double") ? (row, at) -> Double.doubleToRawLongBits(row.getDouble(at)) : null;
      case DATE -> target.equals("date") ? RowData::getInt : null;
      case TIME_WITHOUT_TIME_ZONE -> target.equals("time") ? (row, at) -> row.getInt(at) * 1000L : null;
      case TIMESTAMP_WITHOUT_TIME_ZONE -> timestamps(target, "timestamp", type, path);
      case TIMESTAMP_WITH_LOCAL_TIME_ZONE -> timestamps(target, "timestamptz", type, path);
      default -> null;
    };
  }

  private static FlatColumns.Bits timestamps(String target, String kind, LogicalType type, String path) {
    boolean inNanos = target.equals(kind + "_ns");
    if (!inNanos && !target.equals(kind)) {
      return null;
    }
    int precision = LogicalTypeChecks.getPrecision(type);
    return (row, at) -> FlatColumns.sinceEpoch(row.getTimestamp(at, precision), inNanos, path);
  }

  private static ArrowColumn variants() {
    ArrowColumn[] parts = {new FlatColumns.Bytes(false), new FlatColumns.Bytes(false)};
    return new NestedColumns.Structs(parts, new int[] {0, 1}, (row, at) -> {
      BinaryVariant variant = (BinaryVariant) row.getVariant(at);
      return GenericRowData.of(variant.getMetadata(), variant.getValue());
    });
  }

  private static ArrowColumn list(TableColumn column, LogicalType element, String path) {
    return new NestedColumns.Lists(match(column.children().get(0), element, path + ".element"), element);
  }

  private static ArrowColumn map(TableColumn column, LogicalType key, LogicalType value, String path) {
    return new NestedColumns.Maps(match(column.children().get(0), key, path + ".key"),
        match(column.children().get(1), value, path + ".value"), key, value, path);
  }
}
