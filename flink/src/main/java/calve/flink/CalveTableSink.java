package calve.flink;

import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.catalog.UniqueConstraint;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.abilities.SupportsOverwrite;
import org.apache.flink.table.connector.sink.abilities.SupportsPartitioning;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** {@link CalveSink} for SQL and the Table API. */
final class CalveTableSink implements DynamicTableSink, SupportsOverwrite, SupportsPartitioning {
  private final CalveTable table;
  private final ResolvedSchema schema;
  private final Map<String, String> options;
  private boolean overwrites;

  CalveTableSink(CalveTable table, ResolvedSchema schema, Map<String, String> options) {
    this.table = table;
    this.schema = schema;
    this.options = options;
  }

  @Override
  public ChangelogMode getChangelogMode(ChangelogMode requested) {
    boolean upserts = !key().isEmpty() && Configuration.fromMap(options).getOptional(CalveSink.UPSERT).orElse(true);
    return upserts ? ChangelogMode.upsert() : ChangelogMode.insertOnly();
  }

  @Override
  public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
    if (overwrites && !context.isBounded()) {
      throw new CalveException(CalveException.Kind.USAGE, "INSERT OVERWRITE is one commit, so it needs batch mode");
    }
    RowType type = (RowType) schema.toPhysicalRowDataType().getLogicalType();
    CalveSink sink = CalveSink.to(table).options(options).key(key()).overwrite(overwrites);
    return new DataStreamSinkProvider() {
      @Override
      public DataStreamSink<?> consumeDataStream(ProviderContext provider, DataStream<RowData> rows) {
        return sink.write(rows, type, provider.generateUid("calve"));
      }
    };
  }

  private List<String> key() {
    return schema.getPrimaryKey().map(UniqueConstraint::getColumns).orElse(List.of());
  }

  @Override
  public void applyOverwrite(boolean replaces) {
    overwrites = replaces;
  }

  /** The planner puts the values into the rows. */
  @Override
  public void applyStaticPartition(Map<String, String> partition) {}

  @Override
  public DynamicTableSink copy() {
    CalveTableSink copy = new CalveTableSink(table, schema, options);
    copy.overwrites = overwrites;
    return copy;
  }

  @Override
  public String asSummaryString() {
    return "Calve " + table;
  }
}
