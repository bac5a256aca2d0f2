package calve.flink;

import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/** Gathers rows into batches for a calve::SinkWriter. For one thread. After a failure it can only be closed. */
final class NativeWriter extends NativeHandle {
  private static final int BATCH_ROWS = 4096;
  private static final long BATCH_BYTES = 2 << 20;

  private final NestedColumns.Structs batch;
  private final BitSet deletes = new BitSet();
  private long bytes;
  private boolean isBroken; // A row may lie half in the batch.

  /** With an empty key, rows are appended. Rows or a key that do not suit the table are a USAGE error. */
  NativeWriter(NativeTable table, RowType type, List<String> key, long memoryBytes) {
    super(()
              -> open(table.handle, type.getFieldNames().toArray(String[] ::new), key.toArray(String[] ::new),
                  memoryBytes));
    try {
      batch = ColumnMatcher.rows(TableColumn.parse(Arrays.asList(describe(handle)).iterator()), type);
    } catch (RuntimeException failure) {
      super.close();
      throw failure;
    }
  }

  static List<String> identifiersOf(NativeTable table) {
    return List.of(identifiers(table.handle));
  }

  /** The old half of an update is a delete, since the update may change the key. */
  void write(RowData row) {
    begin();
    if (row.getRowKind() == RowKind.DELETE || row.getRowKind() == RowKind.UPDATE_BEFORE) {
      deletes.set(batch.length);
    }
    bytes += batch.appendFields(row);
    if (batch.length == BATCH_ROWS || bytes >= BATCH_BYTES) {
      flush();
    }
    isBroken = false;
  }

  /** Closes the files, and returns what the committer needs to know. Null if there was no row since the last call. */
  byte[] finish() {
    begin();
    flush();
    byte[] result = finish(handle);
    isBroken = false;
    return result;
  }

  private void begin() {
    if (isBroken) {
      throw new CalveException(CalveException.Kind.USAGE, "the writer has failed or been closed");
    }
    isBroken = true;
  }

  private void flush() {
    if (batch.length == 0) {
      return;
    }
    byte[] flags = new byte[deletes.isEmpty() ? 0 : batch.length];
    deletes.stream().forEach(row -> flags[row] = 1);
    write(handle, batch.export(), flags);
    batch.clear();
    deletes.clear();
    bytes = 0;
  }

  /** Deletes the files that have not been handed over. */
  @Override
  public void close() {
    isBroken = true;
    super.close();
    batch.close();
    returnMemory();
  }

  /** What Arrow holds in this process. */
  static native long batchBytes();

  /** Gives the memory that the allocators keep for later back to the system. */
  static native void returnMemory();

  private static native String[] identifiers(long table);

  private static native long open(long table, String[] columns, String[] key, long memoryBytes);

  private static native String[] describe(long writer);

  private static native void write(long writer, long rows, byte[] deletes);

  private static native byte[] finish(long writer);
}
