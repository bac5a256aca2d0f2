package calve.flink;

import java.nio.ByteBuffer;
import java.util.List;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** See src/flink/source/native_reader.cc. The thread that reads must also close it, as it lends out its memory. */
final class NativeReader extends NativeHandle {
  private final RowType type;

  /** Some rows of a split, and its position after them. */
  record Rows(List<RowData> rows, String position) {}

  NativeReader(NativeTable table, ReadRequest request) {
    super(() -> open(table.handle, request.toJson()));
    type = request.rowType();
  }

  /** Returns whether the split has no end. */
  boolean begin(CalveSplit split) {
    return begin(handle, split.work(), split.position());
  }

  /** Null if there is nothing now. */
  Rows next() {
    ByteBuffer[] batch = next(handle);
    return batch == null ? null : new Rows(ArrowRows.read(type, batch), position(handle));
  }

  private static native long open(long table, String request);

  private static native boolean begin(long reader, String work, String position);

  private static native ByteBuffer[] next(long reader);

  private static native String position(long reader);
}
