package calve.flink;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.apache.flink.connector.base.source.reader.RecordsBySplits;
import org.apache.flink.connector.base.source.reader.RecordsWithSplitIds;
import org.apache.flink.connector.base.source.reader.splitreader.SplitReader;
import org.apache.flink.connector.base.source.reader.splitreader.SplitsChange;

/** Reads splits one after another, in a thread that Flink keeps for it. */
final class CalveSplitReader implements SplitReader<NativeReader.Rows, CalveSplit> {
  private final CalveTable table;
  private final ReadRequest request;
  private final Deque<CalveSplit> splits = new ArrayDeque<>();
  private final Semaphore wakeUps = new Semaphore(0);
  private NativeReader reader;
  private CalveSplit current;
  private boolean isEndless;
  private boolean isPaused;

  CalveSplitReader(CalveTable table, ReadRequest request) {
    this.table = table;
    this.request = request;
  }

  @Override
  public RecordsWithSplitIds<NativeReader.Rows> fetch() throws IOException {
    RecordsBySplits.Builder<NativeReader.Rows> fetched = new RecordsBySplits.Builder<>();
    if (current == null && !splits.isEmpty()) {
      begin(splits.remove());
    }
    NativeReader.Rows rows = current != null && !isPaused ? reader.next() : null;
    if (rows != null) {
      fetched.add(current, rows);
    } else if (current == null || isEndless || isPaused) {
      rest();
    } else {
      fetched.addFinishedSplit(current.splitId());
      current = null;
    }
    return fetched.build();
  }

  private void begin(CalveSplit split) {
    if (reader == null) {
      try (NativeTable loaded = table.load()) {
        reader = new NativeReader(loaded, request);
      }
    }
    isEndless = reader.begin(split);
    isPaused = false;
    current = split;
  }

  private void rest() throws IOException {
    try {
      wakeUps.tryAcquire(request.pollInterval().toMillis(), TimeUnit.MILLISECONDS);
      wakeUps.drainPermits();
    } catch (InterruptedException interrupted) {
      Thread.currentThread().interrupt();
      throw new IOException(interrupted);
    }
  }

  @Override
  public void handleSplitsChanges(SplitsChange<CalveSplit> change) {
    splits.addAll(change.splits());
  }

  /** For watermark alignment. A split that has not begun has no watermark to be paused for. */
  @Override
  public void pauseOrResumeSplits(Collection<CalveSplit> toPause, Collection<CalveSplit> toResume) {
    isPaused = (isPaused || toPause.contains(current)) && !toResume.contains(current);
  }

  @Override
  public void wakeUp() {
    wakeUps.release();
  }

  @Override
  public void close() {
    if (reader != null) {
      reader.close();
    }
  }
}
