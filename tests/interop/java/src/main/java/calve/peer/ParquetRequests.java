package calve.peer;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Table;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.parquet.ParquetBloomRowGroupFilter;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.io.LocalInputFile;

/** Looks inside Parquet data files. */
final class ParquetRequests {
  static final Map<String, Peer.Handler> HANDLERS = Map.of("bloom_filter_passes", ParquetRequests::bloomFilterPasses);

  /** For each row group, whether its bloom filters allow a row that meets "where". */
  private static Object bloomFilterPasses(Request request) throws IOException {
    Table table = request.table();
    ParquetBloomRowGroupFilter filter =
        new ParquetBloomRowGroupFilter(table.schema(), ScanRequests.filter(table.schema(), request.get("where")));
    List<Boolean> passes = new ArrayList<>();
    try (CloseableIterable<FileScanTask> tasks = table.newScan().planFiles()) {
      for (FileScanTask task : tasks) {
        Path path = Path.of(task.file().location().replaceFirst("^file:", ""));
        try (ParquetFileReader file = ParquetFileReader.open(new LocalInputFile(path))) {
          for (BlockMetaData group : file.getRowGroups()) {
            passes.add(
                filter.shouldRead(file.getFileMetaData().getSchema(), group, file.getBloomFilterDataReader(group)));
          }
        }
      }
    }
    return passes;
  }
}
