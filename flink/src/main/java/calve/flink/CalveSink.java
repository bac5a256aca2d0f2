package calve.flink;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/**
 * Writes a stream to a table, each row exactly once.
 *
 * <pre>{@code
 * CalveSink.to(CalveTable.of("lake", Map.of("warehouse", "/data/lake"), "db", "events")).write(rows, rowType);
 * }</pre>
 */
public final class CalveSink {
  static final ConfigOption<Boolean> UPSERT = ConfigOptions.key("upsert-enabled").booleanType().noDefaultValue();
  private static final ConfigOption<Integer> PARALLELISM =
      ConfigOptions.key("sink.parallelism").intType().noDefaultValue().withFallbackKeys("write-parallelism");
  private static final ConfigOption<MemorySize> WRITER_MEMORY =
      ConfigOptions.key("sink.writer-memory").memoryType().defaultValue(MemorySize.ofMebiBytes(128));
  private static final ConfigOption<MemorySize> COMMITTER_MEMORY =
      ConfigOptions.key("sink.committer-memory").memoryType().defaultValue(MemorySize.ofMebiBytes(512));
  private static final ConfigOption<String> UID = ConfigOptions.key("sink.uid").stringType().noDefaultValue();
  private static final MemorySize LEAST_MEMORY = MemorySize.ofMebiBytes(8);

  private final CalveTable table;
  private final Configuration options = new Configuration();
  private List<String> key = List.of();
  private boolean overwrites;

  private CalveSink(CalveTable table) {
    this.table = table;
  }

  public static CalveSink to(CalveTable table) {
    return new CalveSink(table);
  }

  /** Takes the options of SQL. Those that it does not know are passed over. */
  public CalveSink options(Map<String, String> more) {
    more.forEach(options::setString);
    return this;
  }

  /** The columns by which rows are replaced and deleted. The default is the table's identifier fields. */
  public CalveSink key(List<String> columns) {
    key = List.copyOf(columns);
    return this;
  }

  /** Has a batch job replace the partitions that it writes to, or all of a table that has none. */
  public CalveSink overwrite(boolean replaces) {
    overwrites = replaces;
    return this;
  }

  /** Adds the sink to the job, after checking it against the table. Fields go to the columns of their names. */
  public DataStreamSink<Void> write(DataStream<RowData> rows, RowType type) {
    return write(rows, type, Optional.empty());
  }

  DataStreamSink<Void> write(DataStream<RowData> rows, RowType type, Optional<String> defaultUid) {
    long writerMemory = memory(WRITER_MEMORY);
    List<String> chosenKey;
    try (NativeTable loaded = table.load()) {
      chosenKey = chooseKey(loaded);
      new NativeWriter(loaded, type, chosenKey, writerMemory).close();
    }
    checkMode(rows.getExecutionEnvironment(), chosenKey);

    SingleOutputStreamOperator<byte[]> results =
        (chosenKey.isEmpty() ? rows : OrderedPartitioner.byKey(rows, type, chosenKey))
            .transform("Calve writer " + table, PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO,
                new WriterOperator(table, type, chosenKey, writerMemory));
    results.getTransformation().setParallelism(
        rows.getParallelism(), rows.getTransformation().isParallelismConfigured());
    options.getOptional(PARALLELISM).ifPresent(results::setParallelism);

    SingleOutputStreamOperator<Void> commits =
        OrderedPartitioner.toOne(results)
            .transform("Calve committer " + table, Types.VOID,
                new CommitterOperator(table, chosenKey, overwrites, memory(COMMITTER_MEMORY)))
            .forceNonParallel();
    DataStreamSink<Void> end = commits.sinkTo(new DiscardingSink<>()).name("End").setParallelism(1);
    options.getOptional(UID).or(() -> defaultUid).ifPresent(uid -> {
      results.uid(uid + "-writer");
      commits.uid(uid + "-committer");
      end.uid(uid + "-end");
    });
    return end;
  }

  private List<String> chooseKey(NativeTable loaded) {
    Optional<Boolean> upserts = options.getOptional(UPSERT);
    List<String> found = key.isEmpty() ? NativeWriter.identifiersOf(loaded) : key;
    if (found.isEmpty() && upserts.orElse(false)) {
      throw usage("'upsert-enabled' needs a primary key, and " + table + " has none");
    }
    return upserts.orElse(true) ? found : List.of();
  }

  private void checkMode(StreamExecutionEnvironment job, List<String> chosenKey) {
    if (overwrites && !chosenKey.isEmpty()) {
      throw usage("an overwrite cannot keep the key of " + table
          + " unique. If the rows have each key once, set 'upsert-enabled' to 'false'");
    }
    boolean isBatch = job.getConfiguration().get(ExecutionOptions.RUNTIME_MODE) == RuntimeExecutionMode.BATCH;
    if (isBatch || !job.getCheckpointConfig().isCheckpointingEnabled()) {
      return;
    }
    if (overwrites) {
      throw usage("an overwrite of " + table + " is one commit, so it needs batch mode");
    }
    if (!job.getConfiguration().get(CheckpointingOptions.ENABLE_CHECKPOINTS_AFTER_TASKS_FINISH)) {
      throw usage("the last rows for " + table + " need a checkpoint, so '"
          + CheckpointingOptions.ENABLE_CHECKPOINTS_AFTER_TASKS_FINISH.key() + "' must stay true");
    }
  }

  private long memory(ConfigOption<MemorySize> option) {
    MemorySize size = options.get(option);
    if (size.compareTo(LEAST_MEMORY) < 0) {
      throw usage("'" + option.key() + "' must be at least " + LEAST_MEMORY);
    }
    return size.getBytes();
  }

  private static CalveException usage(String message) {
    return new CalveException(CalveException.Kind.USAGE, message);
  }
}
