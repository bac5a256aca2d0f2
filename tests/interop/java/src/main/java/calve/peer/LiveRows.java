package calve.peer;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.FanoutDataWriter;
import org.apache.iceberg.io.OutputFileFactory;
import org.apache.iceberg.types.TypeUtil;

/** Reads the current snapshot's rows with their places, and writes rows again with their lineage. */
final class LiveRows {
  record Row(FileScanTask task, long position, Record values) {}

  final Table table;
  final boolean hasLineage;
  final Schema schema; // Of a row's values.
  final Map<String, FileScanTask> tasks = new HashMap<>();

  LiveRows(Table table) throws IOException {
    this.table = table;
    hasLineage = TableUtil.formatVersion(table) >= 3;
    schema = hasLineage ? MetadataColumns.schemaWithRowLineage(table.schema()) : table.schema();
    try (CloseableIterable<FileScanTask> planned = table.newScan().planFiles()) {
      planned.forEach(task -> tasks.put(task.file().location(), task));
    }
  }

  void forEach(Consumer<Row> visit) throws IOException {
    Schema placed = TypeUtil.join(schema, new Schema(MetadataColumns.FILE_PATH, MetadataColumns.ROW_POSITION));
    Record empty = GenericRecord.create(schema);
    try (CloseableIterable<Record> records = IcebergGenerics.read(table).project(placed).build()) {
      for (Record record : records) {
        Record values = empty.copy();
        schema.columns().forEach(field -> values.setField(field.name(), record.getField(field.name())));
        visit.accept(new Row(tasks.get(record.getField("_file").toString()), (Long) record.getField("_pos"), values));
      }
    }
  }

  List<Row> all() throws IOException {
    List<Row> rows = new ArrayList<>();
    forEach(rows::add);
    return rows;
  }

  FileFormat format() {
    return FileFormat.fromString(table.properties().getOrDefault(TableProperties.DEFAULT_FILE_FORMAT, "parquet"));
  }

  OutputFileFactory locations(FileFormat format) {
    return OutputFileFactory.builderFor(table, 0, 0).format(format).build();
  }

  List<DataFile> write(List<Record> records) throws IOException {
    var files = new GenericFileWriterFactory.Builder(table).dataSchema(schema).dataFileFormat(format()).build();
    var writer = new FanoutDataWriter<Record>(files, locations(format()), table.io(), Long.MAX_VALUE);
    try (writer) {
      for (Record record : records) {
        PartitionKey partition = new PartitionKey(table.spec(), schema);
        partition.partition(new InternalRecordWrapper(schema.asStruct()).wrap(record));
        writer.write(record, table.spec(), partition);
      }
    }
    return writer.result().dataFiles();
  }
}
