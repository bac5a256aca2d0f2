package calve.flink;

import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.java.typeutils.ResultTypeQueryable;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;

/**
 * Reads a table, or follows it. The snapshot to read or start from is settled when the source is made.
 *
 * <pre>{@code
 * CalveSource source = CalveSource.of(table, Map.of("streaming", "true")).select("id", "amount");
 * DataStream<RowData> rows = env.fromSource(source, WatermarkStrategy.noWatermarks(), "orders");
 * }</pre>
 */
public final class CalveSource implements Source<RowData, CalveSplit, EnumeratorState>, ResultTypeQueryable<RowData> {
  private static final long serialVersionUID = 1;

  private final CalveTable table;
  private final ReadRequest request;

  CalveSource(CalveTable table, ReadRequest request) {
    this.table = table;
    this.request = request;
  }

  /** The options are those of a read in SQL. */
  public static CalveSource of(CalveTable table, Map<String, String> options) {
    ReadRequest.refuseUnknown(options.keySet());
    try (NativeTable loaded = table.load()) {
      return new CalveSource(table, ReadRequest.resolve(loaded, "", options, true));
    }
  }

  /** A source of only these columns, in this order. */
  public CalveSource select(String... columns) {
    return new CalveSource(table, request.selectNames(List.of(columns)));
  }

  public RowType rowType() {
    return request.rowType();
  }

  @Override
  public TypeInformation<RowData> getProducedType() {
    return InternalTypeInfo.of(rowType());
  }

  @Override
  public Boundedness getBoundedness() {
    return request.isBounded() ? Boundedness.BOUNDED : Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  public SourceReader<RowData, CalveSplit> createReader(SourceReaderContext context) {
    return new CalveSourceReader(table, request, context);
  }

  @Override
  public SplitEnumerator<CalveSplit, EnumeratorState> createEnumerator(SplitEnumeratorContext<CalveSplit> context) {
    return restoreEnumerator(context, new EnumeratorState(request.start(), 0, List.of()));
  }

  @Override
  public SplitEnumerator<CalveSplit, EnumeratorState> restoreEnumerator(
      SplitEnumeratorContext<CalveSplit> context, EnumeratorState state) {
    return new CalveEnumerator(table, request, context, state);
  }

  @Override
  public SimpleVersionedSerializer<CalveSplit> getSplitSerializer() {
    return new StateSerializer<>(CalveSplit::write, CalveSplit::read);
  }

  @Override
  public SimpleVersionedSerializer<EnumeratorState> getEnumeratorCheckpointSerializer() {
    return new StateSerializer<>(EnumeratorState::write, EnumeratorState::read);
  }
}
