package calve.bench;

import calve.flink.CalveSink;
import calve.flink.CalveTable;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.flink.TableLoader;
import org.apache.iceberg.flink.sink.IcebergSink;
import org.apache.iceberg.hadoop.HadoopTables;
import org.apache.iceberg.io.CloseableIterable;

/** Takes lines of the form "ACTION WAREHOUSE TABLE ROWS KEYS" from parts/flink.py, and answers each with one. */
public final class BenchJob {
  public static void main(String[] args) throws Exception {
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      String[] words = line.split("\t");
      Table table = new HadoopTables(new Configuration()).load(words[1] + "/bench/" + words[2]);
      long start = System.nanoTime();
      String result = words[0].equals("scan") ? scan(table) : write(words, table);
      System.out.println((System.nanoTime() - start) / 1e9 + " " + result);
    }
  }

  private static String write(String[] words, Table table) throws Exception {
    RowType type = FlinkSchemaUtil.convert(table.schema());
    long keys = Long.parseLong(words[4]);
    StreamExecutionEnvironment job = new StreamExecutionEnvironment(GlobalConfiguration.loadConfiguration());
    DataStream<RowData> rows =
        job.fromSequence(0, Long.parseLong(words[3]) - 1).map(new Events(keys), InternalTypeInfo.of(type));
    switch (words[0]) {
      case "Calve" ->
        CalveSink.to(CalveTable.of("bench", Map.of("catalog-type", "hadoop", "warehouse", words[1]), "bench", words[2]))
            .write(rows, type);
      case "Iceberg" ->
        IcebergSink.forRowData(rows)
            .tableLoader(TableLoader.fromHadoopTable(table.location()))
            .upsert(keys > 0)
            .append();
      default -> rows.sinkTo(new DiscardingSink<>());
    }
    job.executeAsync().getJobExecutionResult().get();
    return "";
  }

  private static String scan(Table table) throws Exception {
    long rows = 0;
    long sum = 0;
    try (CloseableIterable<Record> records = IcebergGenerics.read(table).select("id", "user_id").build()) {
      for (Record record : records) {
        rows++;
        sum += (Long) record.getField("id");
      }
    }
    return rows + " " + sum;
  }

  /** Rows like those of `generate.py events`. Their text is made ahead, so that the job's time goes to the sink. */
  private static final class Events extends RichMapFunction<Long, RowData> {
    private final long keys;
    private transient StringData[][] texts;
    private transient SplittableRandom random;

    Events(long keys) {
      this.keys = keys;
    }

    @Override
    public void open(OpenContext context) {
      random = new SplittableRandom(getRuntimeContext().getTaskInfo().getIndexOfThisSubtask());
      texts = new StringData[][] {texts(50_000, n -> Long.toHexString(random.nextLong())), texts(6, n -> "kind" + n),
          texts(20, n -> "C" + n), texts(3, n -> "device" + n),
          texts(50_000, n -> "https://shop.example/c/" + random.nextInt(200) + "/item/" + n + "?ref=home"),
          texts(20_000, n -> "word" + n % 31 + " term" + n % 37 + " thing" + n % 41)};
    }

    private static StringData[] texts(int count, IntFunction<String> make) {
      return IntStream.range(0, count)
          .mapToObj(n -> StringData.fromBytes(make.apply(n).getBytes(StandardCharsets.UTF_8)))
          .toArray(StringData[] ::new);
    }

    @Override
    public RowData map(Long number) {
      GenericRowData row = new GenericRowData(12);
      row.setField(0, keys > 0 ? number * 1_000_003 % keys : number);
      row.setField(1, TimestampData.fromEpochMillis(1_767_225_600_000L + number * 50 + random.nextInt(50)));
      row.setField(2, random.nextLong(1_000_000));
      for (int at = 0; at < texts.length; at++) {
        row.setField(3 + at, texts[at][random.nextInt(texts[at].length)]);
      }
      row.setField(9, random.nextInt(4) == 0 ? random.nextInt(50_000) / 100.0 : null);
      row.setField(10, random.nextInt(400));
      row.setField(11, random.nextBoolean());
      return row;
    }
  }
}
