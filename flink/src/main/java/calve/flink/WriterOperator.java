package calve.flink;

import java.util.List;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** Writes rows to files, and hands those to the committer ahead of each barrier. It has no state. */
final class WriterOperator
    extends AbstractStreamOperator<byte[]> implements OneInputStreamOperator<RowData, byte[]>, BoundedOneInput {
  private static final long serialVersionUID = 1;

  private final CalveTable table;
  private final RowType type;
  private final List<String> key;
  private final long memoryBytes;
  private transient NativeWriter writer;

  WriterOperator(CalveTable table, RowType type, List<String> key, long memoryBytes) {
    this.table = table;
    this.type = type;
    this.key = key;
    this.memoryBytes = memoryBytes;
  }

  @Override
  public void open() throws Exception {
    super.open();
    try (NativeTable loaded = table.load()) {
      writer = new NativeWriter(loaded, type, key, memoryBytes);
    }
  }

  @Override
  public void processElement(StreamRecord<RowData> element) {
    writer.write(element.getValue());
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) {
    handOver();
  }

  @Override
  public void endInput() {
    handOver();
  }

  private void handOver() {
    byte[] result = writer.finish();
    if (result != null) {
      output.collect(new StreamRecord<>(result));
    }
  }

  @Override
  public void close() throws Exception {
    if (writer != null) {
      writer.close();
    }
    super.close();
  }
}
