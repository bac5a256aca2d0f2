package calve.flink;

import java.util.BitSet;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.table.data.RowData;

/**
 * Gathers one column of a batch in Arrow's layout, and presents it by the Arrow C data interface. Its memory is used
 * again for the next batch.
 */
abstract class ArrowColumn implements AutoCloseable {
  // struct ArrowArray, and after it the arrays that it points to.
  private static final int LENGTH = 0;
  private static final int NULL_COUNT = 8;
  private static final int BUFFER_COUNT = 24;
  private static final int CHILD_COUNT = 32;
  private static final int BUFFERS = 40;
  private static final int CHILDREN = 48;
  private static final int STRUCT_BYTES = 80;

  final ArrowColumn[] children;

  /** How many values it holds. While one is being put, that is its index. */
  int length;

  private final OffHeapBuffer[] buffers; // The first is the validity bitmap.
  private final OffHeapBuffer struct = new OffHeapBuffer();
  private final BitSet nulls = new BitSet();

  ArrowColumn(int bufferCount, ArrowColumn... children) {
    this.children = children;
    buffers = new OffHeapBuffer[bufferCount];
    for (int at = 0; at < bufferCount; at++) {
      buffers[at] = new OffHeapBuffer();
    }
  }

  /** Puts a value that is not null, and returns about how many bytes it took. */
  abstract long put(RowData row, int position);

  /** Puts whatever stands in the place of a null. */
  abstract void putBlank();

  final OffHeapBuffer buffer(int index) {
    return buffers[index];
  }

  final long append(RowData row, int position) {
    if (row.isNullAt(position)) {
      appendNull();
      return 8;
    }
    long bytes = put(row, position);
    length++;
    return bytes;
  }

  final void appendNull() {
    nulls.set(length);
    putBlank();
    length++;
  }

  /** The address of an ArrowArray that lacks only its release callback. It lasts until the column next changes. */
  long export() {
    int nullCount = nulls.cardinality();
    if (nullCount > 0 && buffers.length > 0) {
      putBits(nulls, -1L, buffers[0]);
    }
    int childrenAt = STRUCT_BYTES + 8 * buffers.length;
    MemorySegment out = struct.reserve(childrenAt + 8L * children.length);
    out.put(0, new byte[STRUCT_BYTES]);
    out.putLong(LENGTH, length);
    out.putLong(NULL_COUNT, nullCount);
    out.putLong(BUFFER_COUNT, buffers.length);
    out.putLong(CHILD_COUNT, children.length);
    out.putLong(BUFFERS, out.getAddress() + STRUCT_BYTES);
    out.putLong(CHILDREN, out.getAddress() + childrenAt);
    for (int at = 0; at < buffers.length; at++) {
      out.putLong(STRUCT_BYTES + 8 * at, at == 0 && nullCount == 0 ? 0 : buffers[at].address());
    }
    for (int at = 0; at < children.length; at++) {
      out.putLong(childrenAt + 8 * at, children[at].export());
    }
    return out.getAddress();
  }

  /** Writes a bit for each value, inverted where {@code flip} has ones. */
  final void putBits(BitSet bits, long flip, OffHeapBuffer buffer) {
    long[] words = bits.toLongArray();
    int count = (length + 63) / 64;
    MemorySegment out = buffer.reserve(8L * count);
    for (int at = 0; at < count; at++) {
      out.putLong(8 * at, (at < words.length ? words[at] : 0) ^ flip);
    }
  }

  void clear() {
    length = 0;
    nulls.clear();
    for (ArrowColumn child : children) {
      child.clear();
    }
  }

  @Override
  public final void close() {
    struct.close();
    for (OffHeapBuffer buffer : buffers) {
      buffer.close();
    }
    for (ArrowColumn child : children) {
      child.close();
    }
  }
}
