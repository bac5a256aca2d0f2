package calve.peer;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Files;
import org.apache.iceberg.MetadataTableType;
import org.apache.iceberg.MetadataTableUtils;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.StatisticsFile;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableScan;
import org.apache.iceberg.data.GenericDataUtil;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.puffin.Puffin;
import org.apache.iceberg.puffin.PuffinReader;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.view.ViewMetadata;
import org.apache.iceberg.view.ViewMetadataParser;
import org.apache.iceberg.view.ViewVersionParser;

/** Metadata tables, statistics and view metadata. */
final class InspectRequests {
  static final Map<String, Peer.Handler> HANDLERS = Map.of("metadata_table", InspectRequests::metadataTable,
      "statistics", InspectRequests::statistics, "rewrite_view", InspectRequests::rewriteView);

  private static Object metadataTable(Request request) throws IOException {
    Table table =
        MetadataTableUtils.createMetadataTableInstance(request.table(), MetadataTableType.from(request.text("name")));
    TableScan scan = request.has("ref") ? table.newScan().useRef(request.text("ref")) : table.newScan();
    List<Object> rows = new ArrayList<>();
    try (CloseableIterable<FileScanTask> tasks = scan.planFiles()) {
      for (FileScanTask task : tasks) {
        try (CloseableIterable<StructLike> part = task.asDataTask().rows()) {
          part.forEach(row -> rows.add(internalToJson(table.schema().asStruct(), row)));
        }
      }
    }
    return Map.of("schema", Peer.JSON.readTree(SchemaParser.toJson(table.schema())), "rows", rows);
  }

  private static Object internalToJson(Type type, Object value) {
    if (value == null) {
      return null;
    }
    if (type.isListType()) {
      return ((List<?>) value).stream().map(item -> internalToJson(type.asListType().elementType(), item)).toList();
    }
    if (!type.isStructType()) {
      return Values.toJson(type, type.isMapType() ? value : GenericDataUtil.internalToGeneric(type, value));
    }
    Map<String, Object> object = new LinkedHashMap<>();
    for (Types.NestedField field : type.asStructType().fields()) {
      object.put(field.name(), internalToJson(field.type(), ((StructLike) value).get(object.size(), Object.class)));
    }
    return object;
  }

  /** Each blob of each statistics file, found by the sizes that the table's metadata gives. */
  private static Object statistics(Request request) throws IOException {
    Table table = request.table();
    List<Object> blobs = new ArrayList<>();
    for (StatisticsFile file : table.statisticsFiles()) {
      try (PuffinReader reader = Puffin.read(table.io().newInputFile(file.path()))
               .withFileSize(file.fileSizeInBytes())
               .withFooterSize(file.fileFooterSizeInBytes())
               .build()) {
        for (var blob : reader.readAll(reader.fileMetadata().blobs())) {
          ByteBuffer bytes = blob.second();
          var about = blob.first();
          blobs.add(Map.of("column", table.schema().findColumnName(about.inputFields().get(0)), "type", about.type(),
              "snapshot", about.snapshotId(), "sequence_number", about.sequenceNumber(), "properties",
              about.properties(), "bytes", Values.hex(bytes)));
        }
      }
    }
    return blobs;
  }

  /** Reads the file "from", makes each of "versions" current with its schema, and writes the file "to". */
  private static Object rewriteView(Request request) throws IOException {
    ViewMetadata view = ViewMetadataParser.read(Files.localInput(request.text("from")));
    for (var given : request.get("versions")) {
      view = ViewMetadata.buildFrom(view)
                 .setCurrentVersion(
                     ViewVersionParser.fromJson(given.get("version")), SchemaParser.fromJson(given.get("schema")))
                 .build();
    }
    ViewMetadataParser.overwrite(view, Files.localOutput(request.text("to")));
    return Peer.JSON.readTree(ViewMetadataParser.toJson(view));
  }
}
