package calve.peer;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.SingleValueParser;
import org.apache.iceberg.Table;
import org.apache.iceberg.io.CloseableIterable;

/** Shows what the current snapshot's manifests say. Metrics go by column name, and bounds are their bytes in hex. */
final class ManifestRequests {
  static final Map<String, Peer.Handler> HANDLERS =
      Map.of("files", ManifestRequests::files, "partition_summaries", ManifestRequests::partitionSummaries);

  private static Object files(Request request) throws IOException {
    Table table = request.table();
    List<Object> files = new ArrayList<>();
    try (CloseableIterable<FileScanTask> tasks = table.newScan().includeColumnStats().planFiles()) {
      for (FileScanTask task : tasks) {
        DataFile file = task.file();
        Map<String, Object> shown = new HashMap<>();
        shown.put("path", file.location());
        shown.put("size", file.fileSizeInBytes());
        shown.put("records", file.recordCount());
        shown.put("sequence_number", file.dataSequenceNumber());
        shown.put(
            "partition", Peer.JSON.readTree(SingleValueParser.toJson(task.spec().partitionType(), file.partition())));
        shown.put("values", byName(table, file.valueCounts(), count -> count));
        shown.put("nulls", byName(table, file.nullValueCounts(), count -> count));
        shown.put("nans", byName(table, file.nanValueCounts(), count -> count));
        shown.put("lower", byName(table, file.lowerBounds(), Values::hex));
        shown.put("upper", byName(table, file.upperBounds(), Values::hex));
        files.add(shown);
      }
    }
    return files;
  }

  /** For each data manifest, a list with an entry for each partition field; empty if it has no summaries. */
  private static Object partitionSummaries(Request request) {
    Table table = request.table();
    return table.currentSnapshot()
        .dataManifests(table.io())
        .stream()
        .map(manifest
            -> manifest.partitions() == null ? List.of()
                                             : manifest.partitions().stream().map(ManifestRequests::show).toList())
        .toList();
  }

  private static Map<String, Object> show(ManifestFile.PartitionFieldSummary summary) {
    Map<String, Object> shown = new HashMap<>();
    shown.put("contains_null", summary.containsNull());
    shown.put("contains_nan", summary.containsNaN());
    shown.put("lower", hexOrNull(summary.lowerBound()));
    shown.put("upper", hexOrNull(summary.upperBound()));
    return shown;
  }

  private static String hexOrNull(ByteBuffer bytes) {
    return bytes == null ? null : Values.hex(bytes);
  }

  private static <T> Map<String, Object> byName(Table table, Map<Integer, T> byId, Function<T, Object> show) {
    Map<String, Object> named = new HashMap<>();
    if (byId != null) {
      byId.forEach((id, value) -> named.put(table.schema().findColumnName(id), show.apply(value)));
    }
    return named;
  }
}
