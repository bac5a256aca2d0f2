package calve.flink;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.OperatorSnapshotFutures;
import org.apache.flink.streaming.api.operators.SimpleOperatorFactory;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/**
 * Appends messages of the form "ID,KEY,KIND" from Kafka to db.events, and applies them by key to db.latest. A file in
 * the folder of switches turns a fault on, and gains a line each time that it strikes.
 */
public final class FaultyJob {
  private static final RowType TYPE =
      RowType.of(new LogicalType[] {new BigIntType(), new BigIntType()}, new String[] {"id", "k"});

  /** Takes one JSON object, and prints the job's id. */
  public static void main(String[] args) throws Exception {
    JsonNode request = Json.parse(args[0]);
    Configuration settings = GlobalConfiguration.loadConfiguration();
    settings.addAll(Configuration.fromMap(Json.stringMap(request.get("settings"))));
    StreamExecutionEnvironment job = new StreamExecutionEnvironment(settings);
    if (!request.has("topic")) {
      System.out.println(heldInEachSlot(job));
      System.exit(0);
    }

    String switches = request.get("switches").asText();
    KafkaSource<String> topic = KafkaSource.<String>builder()
                                    .setBootstrapServers(request.get("brokers").asText())
                                    .setTopics(request.get("topic").asText())
                                    .setProperty("enable.metrics.push", "false")
                                    .setValueOnlyDeserializer(new SimpleStringSchema())
                                    .build();
    DataStream<String> messages = job.fromSource(topic, WatermarkStrategy.noWatermarks(), "Kafka").uid("kafka");
    messages.transform("Spoiler", Types.VOID, new Spoiler(switches)).uid("spoiler");
    Map<String, String> catalog = Json.stringMap(request.get("catalog"));
    for (String name : List.of("events", "latest")) {
      DataStream<RowData> rows = messages.map(text -> parse(text, name.equals("latest")), InternalTypeInfo.of(TYPE));
      CalveSink.to(CalveTable.of("default", catalog, "db", name)).options(Map.of("sink.uid", name)).write(rows, TYPE);
    }

    StreamGraph graph = job.getStreamGraph();
    for (StreamNode node : graph.getStreamNodes()) {
      if (node.getOperatorName().startsWith("Calve committer")) {
        String name = node.getOperatorName().endsWith("latest") ? "latest" : "events";
        CalveTable table = CalveTable.of("default", catalog, "db", name);
        node.setOperatorFactory(SimpleOperatorFactory.of(
            new DeafCommitter(table, name.equals("latest") ? List.of("k") : List.of(), switches)));
      }
    }
    System.out.println(job.executeAsync(graph).getJobID());
    System.exit(0);
  }

  /** Native objects and bytes of batches, summed over one task in each slot. */
  private static long heldInEachSlot(StreamExecutionEnvironment job) throws Exception {
    int slots = job.getParallelism();
    DataStream<Long> held = job.fromSequence(1, slots).map(number -> {
      Native.load();
      return NativeHandle.count() + NativeWriter.batchBytes();
    }, Types.LONG);
    return held.executeAndCollect(slots).stream().mapToLong(Long::longValue).sum();
  }

  private static RowData parse(String message, boolean isChange) {
    String[] parts = message.split(",");
    RowKind kind = isChange ? RowKind.valueOf(parts[2]) : RowKind.INSERT;
    return GenericRowData.ofKind(kind, Long.parseLong(parts[0]), Long.parseLong(parts[1]));
  }

  private static boolean strikes(String switches, String fault) {
    try {
      Files.writeString(Path.of(switches, fault), "struck\n", StandardOpenOption.APPEND);
      return true;
    } catch (IOException switchedOff) {
      return false;
    }
  }

  /** Fails a checkpoint after its barrier has passed, so the sink takes its part in it and the job goes on. */
  private static final class Spoiler
      extends AbstractStreamOperator<Void> implements OneInputStreamOperator<String, Void> {
    private final String switches;

    Spoiler(String switches) {
      this.switches = switches;
    }

    @Override
    public void processElement(StreamRecord<String> element) {}

    @Override
    public OperatorSnapshotFutures snapshotState(
        long checkpoint, long timestamp, CheckpointOptions options, CheckpointStreamFactory streams) throws Exception {
      OperatorSnapshotFutures parts = super.snapshotState(checkpoint, timestamp, options, streams);
      if (strikes(switches, "fail-checkpoints")) {
        parts.setOperatorStateRawFuture(new FutureTask<>(() -> {
          Thread.sleep(300);
          throw new IOException("this checkpoint is made to fail");
        }));
      }
      return parts;
    }
  }

  private static final class DeafCommitter extends CommitterOperator {
    private final String switches;

    DeafCommitter(CalveTable table, List<String> key, String switches) {
      super(table, key, false, 64 << 20);
      this.switches = switches;
    }

    @Override
    public void notifyCheckpointComplete(long checkpoint) throws Exception {
      if (!strikes(switches, "lose-notices")) {
        super.notifyCheckpointComplete(checkpoint);
      }
    }
  }
}
