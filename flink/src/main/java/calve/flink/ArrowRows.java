package calve.flink;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.BinaryType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarBinaryType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.flink.types.RowKind;
import org.apache.flink.types.variant.BinaryVariant;

/** Copies an Arrow batch into rows on the heap. LentRows in src/flink/source/native_reader.cc gives its layout. */
final class ArrowRows {
  private static final RowKind[] KINDS = {RowKind.INSERT, RowKind.DELETE, RowKind.UPDATE_BEFORE, RowKind.UPDATE_AFTER};
  private static final LogicalType BYTES = new VarBinaryType(VarBinaryType.MAX_LENGTH);

  private final ByteBuffer[] batch;
  private int arrays;

  private ArrowRows(ByteBuffer[] batch) {
    this.batch = batch;
  }

  static List<RowData> read(RowType type, ByteBuffer[] batch) {
    ArrowRows arrow = new ArrowRows(batch);
    IntFunction<GenericRowData> rowAt = arrow.rows(type.getChildren());
    int count = (int) arrow.buffer(0).getLong(0);
    List<RowData> rows = new ArrayList<>(count);
    for (int at = 0; at < count; at++) {
      GenericRowData row = rowAt.apply(at);
      if (batch[1] != null) {
        row.setRowKind(KINDS[batch[1].get(at)]);
      }
      rows.add(row);
    }
    return rows;
  }

  private ByteBuffer buffer(int at) {
    return batch[at] != null ? batch[at].order(ByteOrder.LITTLE_ENDIAN) : ByteBuffer.allocate(0);
  }

  private IntFunction<GenericRowData> rows(List<LogicalType> types) {
    IntFunction<?>[] fields = new IntFunction<?>[types.size()];
    for (int at = 0; at < fields.length; at++) {
      fields[at] = nextArray(types.get(at));
    }
    return index -> {
      GenericRowData row = new GenericRowData(fields.length);
      for (int at = 0; at < fields.length; at++) {
        row.setField(at, fields[at].apply(index));
      }
      return row;
    };
  }

  /** Takes the next array with all that it contains, and gives its cells in Flink's internal forms. */
  private IntFunction<?> nextArray(LogicalType type) {
    int first = 2 + 3 * arrays++;
    int offset = Math.toIntExact(buffer(0).getLong(arrays * Long.BYTES));
    ByteBuffer validity = batch[first];
    IntFunction<?> cell = cells(type, buffer(first + 1), buffer(first + 2));
    return at -> validity == null || bit(validity, offset + at) ? cell.apply(offset + at) : null;
  }

  private IntFunction<?> cells(LogicalType type, ByteBuffer values, ByteBuffer bytes) {
    return switch (type.getTypeRoot()) {
      case NULL -> at -> null;
      case BOOLEAN -> at -> bit(values, at);
      case INTEGER, DATE -> at -> values.getInt(at * 4);
      case BIGINT -> at -> values.getLong(at * 8);
      case FLOAT -> at -> values.getFloat(at * 4);
      case DOUBLE -> at -> values.getDouble(at * 8);
      case DECIMAL -> decimals((DecimalType) type, values);
      case TIME_WITHOUT_TIME_ZONE -> at -> (int) (values.getLong(at * 8) / 1000);
      case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE -> timestamps(type, values);
      case VARCHAR -> at -> StringData.fromBytes(variableBytes(values, bytes, at));
      case VARBINARY -> at -> variableBytes(values, bytes, at);
      case BINARY -> at -> copy(values, at * ((BinaryType) type).getLength(), ((BinaryType) type).getLength());
      case VARIANT -> variants();
      case ROW -> rows(type.getChildren());
      case ARRAY -> lists(values, nextArray(((ArrayType) type).getElementType()));
      case MAP -> maps(values, nextArray(RowType.of(type.getChildren().toArray(LogicalType[] ::new))));
      default -> throw new IllegalArgumentException("no Iceberg type is read as " + type);
    };
  }

  private static IntFunction<?> decimals(DecimalType type, ByteBuffer values) {
    if (DecimalData.isCompact(type.getPrecision())) {
      return at -> DecimalData.fromUnscaledLong(values.getLong(at * 16), type.getPrecision(), type.getScale());
    }
    return at -> {
      byte[] bigEndian =
          ByteBuffer.allocate(16).putLong(values.getLong(at * 16 + 8)).putLong(values.getLong(at * 16)).array();
      return DecimalData.fromUnscaledBytes(bigEndian, type.getPrecision(), type.getScale());
    };
  }

  private static IntFunction<?> timestamps(LogicalType type, ByteBuffer values) {
    int perMilli = LogicalTypeChecks.getPrecision(type) > 6 ? 1_000_000 : 1000;
    int nanosEach = 1_000_000 / perMilli;
    return at -> {
      long count = values.getLong(at * 8);
      return TimestampData.fromEpochMillis(Math.floorDiv(count, perMilli), Math.floorMod(count, perMilli) * nanosEach);
    };
  }

  private IntFunction<?> variants() {
    IntFunction<?> metadata = nextArray(BYTES);
    IntFunction<?> value = nextArray(BYTES);
    return at -> new BinaryVariant((byte[]) value.apply(at), (byte[]) metadata.apply(at));
  }

  private static IntFunction<?> lists(ByteBuffer offsets, IntFunction<?> elements) {
    return at -> {
      int begin = offsets.getInt(at * 4);
      Object[] list = new Object[offsets.getInt(at * 4 + 4) - begin];
      Arrays.setAll(list, index -> elements.apply(begin + index));
      return new GenericArrayData(list);
    };
  }

  private static IntFunction<?> maps(ByteBuffer offsets, IntFunction<?> entries) {
    return at -> {
      Map<Object, Object> map = new LinkedHashMap<>();
      for (int index = offsets.getInt(at * 4); index < offsets.getInt(at * 4 + 4); index++) {
        GenericRowData entry = (GenericRowData) entries.apply(index);
        map.put(entry.getField(0), entry.getField(1));
      }
      return new GenericMapData(map);
    };
  }

  private static boolean bit(ByteBuffer bits, int at) {
    return (bits.get(at >> 3) >> (at & 7) & 1) != 0;
  }

  private static byte[] variableBytes(ByteBuffer offsets, ByteBuffer bytes, int at) {
    int begin = offsets.getInt(at * 4);
    return copy(bytes, begin, offsets.getInt(at * 4 + 4) - begin);
  }

  private static byte[] copy(ByteBuffer bytes, int begin, int length) {
    byte[] copy = new byte[length];
    bytes.get(begin, copy);
    return copy;
  }
}
