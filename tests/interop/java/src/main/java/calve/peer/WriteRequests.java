package calve.peer;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.io.FanoutDataWriter;
import org.apache.iceberg.io.OutputFileFactory;

/** Writes rows, in the file format that the table's properties ask for. */
final class WriteRequests {
  static final Map<String, Peer.Handler> HANDLERS = Map.of("append", WriteRequests::append);

  private static Object append(Request request) throws IOException {
    Table table = request.table();
    AppendFiles append = table.newAppend();
    writeDataFiles(table, request.get("rows")).forEach(append::appendFile);
    append.commit();
    return table.currentSnapshot().snapshotId();
  }

  /** One file for each partition. */
  static List<DataFile> writeDataFiles(Table table, JsonNode rows) throws IOException {
    FileFormat format =
        FileFormat.fromString(table.properties().getOrDefault(TableProperties.DEFAULT_FILE_FORMAT, "parquet"));
    FanoutDataWriter<Record> writer =
        new FanoutDataWriter<>(new GenericFileWriterFactory.Builder(table).dataFileFormat(format).build(),
            OutputFileFactory.builderFor(table, 0, 0).format(format).build(), table.io(), Long.MAX_VALUE);
    try (writer) {
      for (JsonNode row : rows) {
        Record record = (Record) Values.fromJson(table.schema().asStruct(), row);
        PartitionKey partition = new PartitionKey(table.spec(), table.schema());
        partition.partition(new InternalRecordWrapper(table.schema().asStruct()).wrap(record));
        writer.write(record, table.spec(), partition);
      }
    }
    return writer.result().dataFiles();
  }
}
