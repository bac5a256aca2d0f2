package calve.flink;

import java.math.BigInteger;
import java.util.BitSet;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinaryStringData;

/** The columns that have no children. */
final class FlatColumns {
  private FlatColumns() {}

  /** Gives a value's bits. */
  interface Bits {
    long of(RowData row, int position);
  }

  static long sinceEpoch(TimestampData time, boolean inNanos, String path) {
    try {
      return inNanos
          ? Math.addExact(Math.multiplyExact(time.getMillisecond(), 1_000_000), time.getNanoOfMillisecond())
          : Math.addExact(Math.multiplyExact(time.getMillisecond(), 1000), time.getNanoOfMillisecond() / 1000);
    } catch (ArithmeticException overflow) {
      throw new CalveException(CalveException.Kind.INVALID, "the column '" + path + "' cannot hold " + time);
    }
  }

  /** Iceberg's "unknown". */
  static final class Nulls extends ArrowColumn {
    Nulls() {
      super(0);
    }

    @Override
    long put(RowData row, int position) {
      throw new CalveException(CalveException.Kind.INVALID, "a column of the type unknown holds only nulls");
    }

    @Override
    void putBlank() {}
  }

  static final class Booleans extends ArrowColumn {
    private final BitSet values = new BitSet();

    Booleans() {
      super(2);
    }

    @Override
    long put(RowData row, int position) {
      values.set(length, row.getBoolean(position));
      return 1;
    }

    @Override
    void putBlank() {
      values.clear(length);
    }

    @Override
    long export() {
      putBits(values, 0, buffer(1));
      return super.export();
    }
  }

  /** Values of one width. */
  private abstract static class Cells extends ArrowColumn {
    final int width;
    private final OffHeapBuffer values;

    Cells(int width) {
      super(2);
      this.width = width;
      values = buffer(1);
    }

    /** Has room for the next value, at {@code width * length}. */
    final MemorySegment room() {
      return values.reserve((long) width * (length + 1));
    }

    @Override
    final void putBlank() {
      MemorySegment out = room();
      for (int at = 0; at < width; at++) {
        out.put(width * length + at, (byte) 0);
      }
    }
  }

  /** Values of four or eight bytes. */
  static final class Numbers extends Cells {
    private final Bits bits;

    Numbers(int width, Bits bits) {
      super(width);
      this.bits = bits;
    }

    @Override
    long put(RowData row, int position) {
      long value = bits.of(row, position);
      if (width == 8) {
        room().putLong(8 * length, value);
      } else {
        room().putInt(4 * length, (int) value);
      }
      return width;
    }
  }

  static final class Decimals extends Cells {
    private final int precision;
    private final int scale;

    Decimals(int precision, int scale) {
      super(16);
      this.precision = precision;
      this.scale = scale;
    }

    @Override
    long put(RowData row, int position) {
      DecimalData value = row.getDecimal(position, precision, scale);
      MemorySegment out = room();
      if (value.isCompact() && value.scale() == scale) {
        out.putLong(16 * length, value.toUnscaledLong());
        out.putLong(16 * length + 8, value.toUnscaledLong() >> 63);
      } else {
        BigInteger unscaled = value.toBigDecimal().setScale(scale).unscaledValue();
        out.putLong(16 * length, unscaled.longValue());
        out.putLong(16 * length + 8, unscaled.shiftRight(64).longValueExact());
      }
      return 16;
    }
  }

  static final class FixedBytes extends Cells {
    private final String path;

    FixedBytes(int width, String path) {
      super(width);
      this.path = path;
    }

    @Override
    long put(RowData row, int position) {
      byte[] value = row.getBinary(position);
      if (value.length != width) {
        throw new CalveException(CalveException.Kind.INVALID,
            "the column '" + path + "' holds values of " + width + " bytes, and one has " + value.length);
      }
      room().put(width * length, value);
      return width;
    }
  }

  /** A column whose second buffer holds where each value ends. */
  abstract static class WithOffsets extends ArrowColumn {
    int end;
    private final OffHeapBuffer offsets;

    WithOffsets(int bufferCount, ArrowColumn... children) {
      super(bufferCount, children);
      offsets = buffer(1);
    }

    final void endValue(int size) {
      end = Math.addExact(end, size);
      offsets.reserve(4L * (length + 2)).putInt(4 * (length + 1), end);
    }

    @Override
    final void putBlank() {
      endValue(0);
    }

    @Override
    final long export() {
      offsets.reserve(4).putInt(0, 0);
      return super.export();
    }

    @Override
    final void clear() {
      end = 0;
      super.clear();
    }
  }

  /** Strings or binary values. */
  static final class Bytes extends WithOffsets {
    private final boolean isText;
    private final OffHeapBuffer bytes;

    Bytes(boolean isText) {
      super(3);
      this.isText = isText;
      bytes = buffer(2);
    }

    @Override
    long put(RowData row, int position) {
      if (!isText) {
        return put(row.getBinary(position));
      }
      StringData value = row.getString(position);
      if (!(value instanceof BinaryStringData text) || text.getSegments().length != 1) {
        return put(value.toBytes());
      }
      int size = text.getSizeInBytes();
      text.getSegments()[0].copyTo(text.getOffset(), bytes.reserve((long) end + size), end, size);
      endValue(size);
      return size + 4L;
    }

    private long put(byte[] value) {
      bytes.reserve((long) end + value.length).put(end, value);
      endValue(value.length);
      return value.length + 4L;
    }
  }
}
