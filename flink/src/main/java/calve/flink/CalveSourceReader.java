package calve.flink;

import java.util.List;
import java.util.Map;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.base.source.reader.SingleThreadMultiplexSourceReaderBase;
import org.apache.flink.connector.base.source.reader.fetcher.SingleThreadFetcherManager;
import org.apache.flink.table.data.RowData;

/** Emits each batch whole, so a checkpoint never falls between the two halves of an update. */
final class CalveSourceReader
    extends SingleThreadMultiplexSourceReaderBase<NativeReader.Rows, RowData, CalveSplit, CalveSourceReader.Progress> {
  static final class Progress {
    private final String work;
    private String position;

    private Progress(CalveSplit split) {
      work = split.work();
      position = split.position();
    }
  }

  /** Keeps its thread between splits, and with it the open table and the delete files that were read. */
  private static final class Fetchers extends SingleThreadFetcherManager<NativeReader.Rows, CalveSplit> {
    private boolean hasAllSplits;

    Fetchers(CalveTable table, ReadRequest request, Configuration settings) {
      super(() -> new CalveSplitReader(table, request), settings);
    }

    @Override
    public boolean maybeShutdownFinishedFetchers() {
      return hasAllSplits && super.maybeShutdownFinishedFetchers();
    }
  }

  private final CalveTable table;
  private final String consumer;
  private NativePins pins;

  CalveSourceReader(CalveTable table, ReadRequest request, SourceReaderContext context) {
    super(new Fetchers(table, request, context.getConfiguration()), CalveSourceReader::emit, context.getConfiguration(),
        context);
    this.table = table;
    consumer = request.consumer();
  }

  private static void emit(NativeReader.Rows rows, SourceOutput<RowData> output, Progress progress) {
    rows.rows().forEach(output::collect);
    progress.position = rows.position();
  }

  @Override
  public void start() {
    askIfIdle();
  }

  @Override
  protected void onSplitFinished(Map<String, Progress> finished) {
    askIfIdle();
  }

  @Override
  public void notifyNoMoreSplits() {
    ((Fetchers) splitFetcherManager).hasAllSplits = true;
    super.notifyNoMoreSplits();
  }

  private void askIfIdle() {
    if (getNumberOfCurrentlyAssignedSplits() == 0) {
      context.sendSplitRequest();
    }
  }

  @Override
  protected Progress initializedState(CalveSplit split) {
    return new Progress(split);
  }

  @Override
  protected CalveSplit toSplitType(String id, Progress progress) {
    return new CalveSplit(id, progress.work, progress.position);
  }

  @Override
  public List<CalveSplit> snapshotState(long checkpoint) {
    List<CalveSplit> splits = super.snapshotState(checkpoint);
    if (!consumer.isEmpty() && !splits.isEmpty()) { // A consumer has one split.
      if (pins == null) {
        try (NativeTable loaded = table.load()) {
          pins = new NativePins(loaded, consumer);
        }
      }
      pins.hold(checkpoint, splits.get(0).position());
    }
    return splits;
  }

  @Override
  public void notifyCheckpointComplete(long checkpoint) {
    if (pins != null) {
      pins.noteComplete(checkpoint);
    }
  }

  @Override
  public void close() throws Exception {
    try (NativePins closing = pins) {
      super.close();
    }
  }
}
