package calve.flink;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.transformations.SourceTransformation;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.catalog.UniqueConstraint;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DataStreamScanProvider;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.SourceProvider;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.runtime.connector.source.ScanRuntimeProviderContext;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.utils.TypeConversions;
import org.apache.flink.types.RowKind;

/**
 * A HistorySource in SQL. The options that start with "kafka." are those of Flink's Kafka connector, which is found by
 * its name when it is needed. Nothing is pushed down, because a format may need all columns.
 */
record KafkaAfterHistory(HistorySource source, ChangelogMode changes) implements ScanTableSource {
  static final String PREFIX = "kafka.";
  static final String STREAM = "scan.history.stream";

  // By whole names, as the table's properties are among the options.
  private static final Set<String> OTHER_STARTS =
      Set.of("streaming", "snapshot-id", "as-of-timestamp", "tag", "branch", "starting-strategy", "start-snapshot-id",
          "start-tag", "start-snapshot-timestamp", "end-snapshot-id", "end-tag", "changelog");
  private static final List<String> KAFKA_BOUNDS = List.of(PREFIX + "scan.startup.", PREFIX + "scan.bounded.");

  static KafkaAfterHistory create(DynamicTableFactory.Context context, NativeTable table, CalveSource history) {
    Map<String, String> given = context.getCatalogTable().getOptions();
    Map<String, String> options = new HashMap<>();
    given.forEach((key, value) -> {
      if (OTHER_STARTS.contains(key) || KAFKA_BOUNDS.stream().anyMatch(key::startsWith)) {
        throw new ValidationException("Kafka follows the table's current snapshot, so '" + key + "' cannot be given");
      }
      if (key.startsWith(PREFIX)) {
        options.put(key.substring(PREFIX.length()), value);
      }
    });
    if (!options.containsKey("topic") || context.getCatalogTable().getSnapshot().isPresent()) {
      throw new ValidationException("to go on from Kafka, give one 'kafka.topic' and no time travel");
    }
    Map<Integer, Long> offsets = ReadRequest.offsetsAtHead(table, given.getOrDefault(STREAM, ""), options.get("topic"));
    List<String> key = context.getCatalogTable()
                           .getResolvedSchema()
                           .getPrimaryKey()
                           .map(UniqueConstraint::getColumns)
                           .orElse(List.of());
    Topic topic = new Topic(context.getObjectIdentifier(), history.rowType(), options);
    ChangelogMode changes = topic.table(offsets, context.getClassLoader()).getChangelogMode();
    if (!key.isEmpty() && changes.containsOnly(RowKind.INSERT)) {
      throw new ValidationException(
          "the table has a key, so the topic needs a format of changes, such as debezium-json");
    }
    return new KafkaAfterHistory(new HistorySource(history, offsets, topic), changes);
  }

  private record Topic(ObjectIdentifier name, RowType columns, Map<String, String> options)
      implements HistorySource.Continuation {
    ScanTableSource table(Map<Integer, Long> offsets, ClassLoader loader) {
      Map<String, String> all = new HashMap<>(options);
      all.put("connector", "kafka");
      all.putIfAbsent("properties.isolation.level", "read_committed"); // As the history was read.
      all.put("scan.startup.mode", offsets.isEmpty() ? "earliest-offset" : "specific-offsets");
      all.put("scan.startup.specific-offsets",
          offsets.entrySet()
              .stream()
              .map(entry -> "partition:" + entry.getKey() + ",offset:" + entry.getValue())
              .collect(Collectors.joining(";")));
      DataType row = TypeConversions.fromLogicalToDataType(columns);
      ResolvedSchema schema = ResolvedSchema.physical(DataType.getFieldNames(row), DataType.getFieldDataTypes(row));
      CatalogTable table =
          CatalogTable.newBuilder().schema(Schema.newBuilder().fromResolvedSchema(schema).build()).options(all).build();
      return (ScanTableSource) FactoryUtil.createDynamicTableSource(
          null, name, new ResolvedCatalogTable(table, schema), Map.of(), new Configuration(), loader, true);
    }

    /** The connector gives its source only as part of a stream, so it gets an environment that never runs. */
    @Override
    @SuppressWarnings("unchecked")
    public Source<RowData, ?, ?> from(Map<Integer, Long> offsets) {
      ScanRuntimeProvider provider = table(offsets, Thread.currentThread().getContextClassLoader())
                                         .getScanRuntimeProvider(ScanRuntimeProviderContext.INSTANCE);
      DataStream<RowData> stream = ((DataStreamScanProvider) provider)
                                       .produceDataStream(uid -> Optional.empty(), new StreamExecutionEnvironment());
      return ((SourceTransformation<RowData, ?, ?>) stream.getTransformation()).getSource();
    }
  }

  @Override
  public ChangelogMode getChangelogMode() {
    return changes;
  }

  @Override
  public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
    // Rows of the history and changes of the topic keep their order only within one task.
    return SourceProvider.of(source, changes.containsOnly(RowKind.INSERT) ? null : Integer.valueOf(1));
  }

  @Override
  public DynamicTableSource copy() {
    return this;
  }

  @Override
  public String asSummaryString() {
    return "Calve table, then Kafka";
  }
}
