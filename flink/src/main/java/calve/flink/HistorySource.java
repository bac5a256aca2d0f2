package calve.flink;

import java.io.IOException;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.java.typeutils.ResultTypeQueryable;
import org.apache.flink.connector.base.source.hybrid.HybridSource;
import org.apache.flink.connector.base.source.hybrid.HybridSourceEnumeratorState;
import org.apache.flink.connector.base.source.hybrid.HybridSourceSplit;
import org.apache.flink.core.io.SimpleVersionedSerialization;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.table.data.RowData;

/**
 * The rows of a table that `calve ingest` loaded from a Kafka topic, and then the topic from the offsets of that very
 * snapshot. Checkpoints hold the offsets, so a job that is submitted again keeps those that fit the rows it has read.
 */
public final class HistorySource
    implements Source<RowData, HybridSourceSplit, HistorySource.State>, ResultTypeQueryable<RowData> {
  private static final long serialVersionUID = 1;

  /** Makes the source of the topic, on the JobManager, from the next offset of each partition. It must have no end. */
  public interface Continuation extends Serializable {
    Source<RowData, ?, ?> from(Map<Integer, Long> offsets);
  }

  /** What a checkpoint holds of the enumerator. */
  public record State(Map<Integer, Long> offsets, HybridSourceEnumeratorState sources) {}

  private final CalveSource history;
  private final TreeMap<Integer, Long> offsets;
  private final Continuation continuation;

  HistorySource(CalveSource history, Map<Integer, Long> offsets, Continuation continuation) {
    this.history = history;
    this.offsets = new TreeMap<>(offsets);
    this.continuation = continuation;
  }

  /** {@code stream} says which of the table's streams loaded the topic. It may be empty if only one did. */
  public static HistorySource of(CalveTable table, String stream, String topic, Continuation continuation) {
    try (NativeTable loaded = table.load()) {
      CalveSource history = new CalveSource(table, ReadRequest.resolve(loaded, "", Map.of(), true));
      return new HistorySource(history, ReadRequest.offsetsAtHead(loaded, stream, topic), continuation);
    }
  }

  private HybridSource<RowData> both(Map<Integer, Long> from) {
    Continuation rest = continuation;
    return HybridSource.<RowData, SplitEnumerator<?, ?>>builder(history)
        .<SplitEnumerator<?, ?>, Source<RowData, ?, ?>>addSource(context -> rest.from(from), getBoundedness())
        .build();
  }

  @Override
  public TypeInformation<RowData> getProducedType() {
    return history.getProducedType();
  }

  @Override
  public Boundedness getBoundedness() {
    return Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  public SourceReader<RowData, HybridSourceSplit> createReader(SourceReaderContext context) throws Exception {
    return both(offsets).createReader(context);
  }

  @Override
  public SplitEnumerator<HybridSourceSplit, State> createEnumerator(SplitEnumeratorContext<HybridSourceSplit> context) {
    return new Enumerator(offsets, both(offsets).createEnumerator(context));
  }

  @Override
  public SplitEnumerator<HybridSourceSplit, State> restoreEnumerator(
      SplitEnumeratorContext<HybridSourceSplit> context, State state) throws Exception {
    return new Enumerator(state.offsets, both(state.offsets).restoreEnumerator(context, state.sources));
  }

  @Override
  public SimpleVersionedSerializer<HybridSourceSplit> getSplitSerializer() {
    return both(offsets).getSplitSerializer();
  }

  @Override
  public SimpleVersionedSerializer<State> getEnumeratorCheckpointSerializer() {
    SimpleVersionedSerializer<HybridSourceEnumeratorState> inner = both(offsets).getEnumeratorCheckpointSerializer();
    StateSerializer.Writer<State> writer = (state, out) -> {
      StateSerializer.writeText(Json.of(state.offsets).toString(), out);
      SimpleVersionedSerialization.writeVersionAndSerialize(inner, state.sources, out);
    };
    return new StateSerializer<>(writer, in -> {
      Map<Integer, Long> saved = new TreeMap<>();
      Json.stringMap(Json.parse(StateSerializer.readText(in)))
          .forEach((partition, offset) -> saved.put(Integer.valueOf(partition), Long.valueOf(offset)));
      return new State(saved, SimpleVersionedSerialization.readVersionAndDeSerialize(inner, in));
    });
  }

  private record
      Enumerator(Map<Integer, Long> offsets, SplitEnumerator<HybridSourceSplit, HybridSourceEnumeratorState> inner)
      implements SplitEnumerator<HybridSourceSplit, State> {
    @Override
    public State snapshotState(long checkpoint) throws Exception {
      return new State(offsets, inner.snapshotState(checkpoint));
    }

    @Override
    public void start() {
      inner.start();
    }

    @Override
    public void handleSplitRequest(int reader, String host) {
      inner.handleSplitRequest(reader, host);
    }

    @Override
    public void addSplitsBack(List<HybridSourceSplit> splits, int reader) {
      inner.addSplitsBack(splits, reader);
    }

    @Override
    public void addReader(int reader) {
      inner.addReader(reader);
    }

    @Override
    public void handleSourceEvent(int reader, SourceEvent event) {
      inner.handleSourceEvent(reader, event);
    }

    @Override
    public void notifyCheckpointComplete(long checkpoint) throws Exception {
      inner.notifyCheckpointComplete(checkpoint);
    }

    @Override
    public void notifyCheckpointAborted(long checkpoint) throws Exception {
      inner.notifyCheckpointAborted(checkpoint);
    }

    @Override
    public void close() throws IOException {
      inner.close();
    }
  }
}
