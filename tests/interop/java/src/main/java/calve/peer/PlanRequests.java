package calve.peer;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Metrics;
import org.apache.iceberg.PartitionData;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Types;

/** For benchmarks: writes a table that has metadata but no data files, times a plan, and adds up a table's rows. */
final class PlanRequests {
  static final Map<String, Peer.Handler> HANDLERS = Map.of("append_day_of_files", PlanRequests::appendDayOfFiles,
      "time_plan", PlanRequests::timePlan, "sum_rows", PlanRequests::sumRows);

  private static final long DAY_MICROS = 86_400_000_000L;

  /**
   * Commits as many "files" to the partition "day" of a table partitioned by day(ts). Each holds the next
   * "ids_per_file" values of event_id, counting from "first_id".
   */
  private static Object appendDayOfFiles(Request request) {
    Table table = request.table();
    int day = request.get("day").asInt();
    int files = request.get("files").asInt();
    long ids = request.get("ids_per_file").asLong();
    Random random = new Random(day);
    AppendFiles append = table.newFastAppend();
    for (int i = 0; i < files; i++) {
      long id = request.get("first_id").asLong() + i * ids;
      long span = DAY_MICROS / files;
      long time = day * DAY_MICROS + i * span;
      Map<String, List<Object>> known =
          Map.of("event_id", List.of(id, id + ids - 1), "ts", List.of(time, time + span - 1));
      append.appendFile(
          describeFile(table, day, metrics(table, ids - random.nextLong(ids / 10), known, random), random));
    }
    append.commit();
    return null;
  }

  private static DataFile describeFile(Table table, int day, Metrics metrics, Random random) {
    PartitionData partition = new PartitionData(table.spec().partitionType());
    partition.set(0, day);
    String name = "00000-0-" + new UUID(random.nextLong(), random.nextLong()) + "-00001.parquet";
    return DataFiles.builder(table.spec())
        .withPath(table.locationProvider().newDataLocation(table.spec(), partition, name))
        .withPartition(partition)
        .withMetrics(metrics)
        .withFileSizeInBytes(metrics.columnSizes().values().stream().mapToLong(size -> size).sum() + 4000)
        .withSplitOffsets(List.of(4L))
        .build();
  }

  /** Every metric that a Parquet writer gives, for every column. Bounds are random unless they are known. */
  private static Metrics metrics(Table table, long rows, Map<String, List<Object>> known, Random random) {
    Map<Integer, Long> sizes = new HashMap<>();
    Map<Integer, Long> values = new HashMap<>();
    Map<Integer, Long> nulls = new HashMap<>();
    Map<Integer, Long> nans = new HashMap<>();
    Map<Integer, ByteBuffer> lower = new HashMap<>();
    Map<Integer, ByteBuffer> upper = new HashMap<>();
    for (Types.NestedField field : table.schema().columns()) {
      int id = field.fieldId();
      sizes.put(id, rows + random.nextLong(rows * 4));
      values.put(id, rows);
      nulls.put(id, 0L);
      List<Object> bounds = known.getOrDefault(field.name(), randomBounds(field, random));
      if (bounds.get(0) instanceof Double) {
        nulls.put(id, random.nextLong(rows));
        nans.put(id, 0L);
      }
      lower.put(id, Conversions.toByteBuffer(field.type(), bounds.get(0)));
      upper.put(id, Conversions.toByteBuffer(field.type(), bounds.get(1)));
    }
    return new Metrics(rows, sizes, values, nulls, nans, lower, upper);
  }

  private static List<Object> randomBounds(Types.NestedField field, Random random) {
    if (field.type() instanceof Types.StringType) {
      // Half the text columns hold a few words, and so have the same bounds in every file.
      return field.fieldId() % 2 == 0 ? List.of(String.format("%016x", random.nextLong() >>> 12),
                                            String.format("%016x", ~(random.nextLong() >>> 12)))
                                      : List.of("android", "tablet");
    }
    if (field.type() instanceof Types.DoubleType) {
      return List.of(1 + random.nextInt(100) / 100.0, 499 + random.nextInt(100) / 100.0);
    }
    return field.type() instanceof Types.BooleanType ? List.of(false, true)
                                                     : List.of(random.nextLong(100), 999_900 + random.nextLong(100));
  }

  /** Loads the table and counts the tasks of a plan, which Iceberg makes on its default pool of threads. */
  private static Object timePlan(Request request) throws IOException {
    long start = System.nanoTime();
    Table table = request.table();
    Expression filter = ScanRequests.filter(table.schema(), request.get("where"));
    long files = 0;
    try (CloseableIterable<FileScanTask> tasks = table.newScan().filter(filter).planFiles()) {
      for (FileScanTask task : tasks) {
        files++;
      }
    }
    return Map.of("seconds", (System.nanoTime() - start) / 1e9, "files", files);
  }

  /** Reads every column with the generic reader, and returns the number of rows and the total of each of "sums". */
  private static Object sumRows(Request request) throws IOException {
    JsonNode columns = request.get("sums");
    long[] sums = new long[columns.size()];
    long rows = 0;
    try (CloseableIterable<Record> records = IcebergGenerics.read(request.table()).build()) {
      for (Record record : records) {
        rows++;
        for (int at = 0; at < sums.length; at++) {
          sums[at] += (Long) record.getField(columns.get(at).asText());
        }
      }
    }
    Map<String, Long> figures = new HashMap<>(Map.of("rows", rows));
    for (int at = 0; at < sums.length; at++) {
      figures.put("sum_" + columns.get(at).asText(), sums[at]);
    }
    return figures;
  }
}
