package calve.flink;

import java.util.function.BiFunction;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalType;

/** The columns that have children. */
final class NestedColumns {
  private NestedColumns() {}

  static final class Structs extends ArrowColumn {
    private final int[] positions;
    private final BiFunction<RowData, Integer, RowData> read;

    /** Each child takes the field at its position in what {@code read} gives, or is null if that is -1. */
    Structs(ArrowColumn[] children, int[] positions, BiFunction<RowData, Integer, RowData> read) {
      super(1, children);
      this.positions = positions;
      this.read = read;
    }

    @Override
    long put(RowData row, int position) {
      return putFields(read.apply(row, position));
    }

    @Override
    void putBlank() {
      for (ArrowColumn child : children) {
        child.appendNull();
      }
    }

    long appendFields(RowData fields) {
      long bytes = putFields(fields);
      length++;
      return bytes;
    }

    private long putFields(RowData fields) {
      long bytes = 0;
      for (int at = 0; at < children.length; at++) {
        if (positions[at] < 0) {
          children[at].appendNull();
        } else {
          bytes += children[at].append(fields, positions[at]);
        }
      }
      return bytes;
    }
  }

  static final class Lists extends FlatColumns.WithOffsets {
    private final ArrayData.ElementGetter elements;
    private final GenericRowData element = new GenericRowData(1);

    Lists(ArrowColumn child, LogicalType elementType) {
      super(2, child);
      elements = ArrayData.createElementGetter(elementType.copy(true));
    }

    @Override
    long put(RowData row, int position) {
      ArrayData array = row.getArray(position);
      long bytes = 4;
      for (int at = 0; at < array.size(); at++) {
        element.setField(0, elements.getElementOrNull(array, at));
        bytes += children[0].append(element, 0);
      }
      endValue(array.size());
      return bytes;
    }
  }

  static final class Maps extends FlatColumns.WithOffsets {
    private final String path;
    private final ArrayData.ElementGetter keys;
    private final ArrayData.ElementGetter values;
    private final GenericRowData entry = new GenericRowData(2);

    Maps(ArrowColumn key, ArrowColumn value, LogicalType keyType, LogicalType valueType, String path) {
      super(2, new Structs(new ArrowColumn[] {key, value}, new int[] {0, 1}, null));
      this.path = path;
      keys = ArrayData.createElementGetter(keyType.copy(true));
      values = ArrayData.createElementGetter(valueType.copy(true));
    }

    @Override
    long put(RowData row, int position) {
      MapData map = row.getMap(position);
      ArrayData keyArray = map.keyArray();
      ArrayData valueArray = map.valueArray();
      long bytes = 4;
      for (int at = 0; at < map.size(); at++) {
        entry.setField(0, keys.getElementOrNull(keyArray, at));
        entry.setField(1, values.getElementOrNull(valueArray, at));
        if (entry.isNullAt(0)) { // Arrow would end the process.
          throw new CalveException(CalveException.Kind.INVALID, "a map in the column '" + path + "' has a null key");
        }
        bytes += ((Structs) children[0]).appendFields(entry);
      }
      endValue(map.size());
      return bytes;
    }
  }
}
