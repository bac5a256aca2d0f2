package calve.peer;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.MetadataTableType;
import org.apache.iceberg.MetadataTableUtils;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.types.Types;

/** Shows what Iceberg Java makes of another writer's commits. */
final class ChangeRequests {
  static final Map<String, Peer.Handler> HANDLERS = Map.of("conflicts", ChangeRequests::conflicts, "live_files",
      ChangeRequests::liveFiles, "partition_fields", ChangeRequests::partitionFields);

  /** The checks that fail for a change planned at "snapshot" on the rows that meet "where" and the "files". */
  private static Object conflicts(Request request) {
    Table table = request.table();
    long read = request.get("snapshot").asLong();
    Expression filter = ScanRequests.filter(table.schema(), request.get("where"));
    List<String> files = request.get("files").valueStream().map(JsonNode::asText).toList();
    var rows = table.newRowDelta().validateFromSnapshot(read).conflictDetectionFilter(filter);
    var deletes = table.newRowDelta().validateFromSnapshot(read).conflictDetectionFilter(filter);
    var removals = table.newRowDelta().validateFromSnapshot(read).validateDataFilesExist(files);
    Map<String, Runnable> checks = Map.of("rows", rows.validateNoConflictingDataFiles()::apply, "deletes",
        deletes.validateNoConflictingDeleteFiles()::apply, "removals", removals.validateDeletedFiles()::apply);
    List<String> failed = new ArrayList<>();
    checks.forEach((name, check) -> {
      try {
        check.run();
      } catch (ValidationException conflict) {
        failed.add(name);
      }
    });
    return failed;
  }

  /** Every live data and delete file of the current snapshot, whether or not a scan would use it. */
  private static Object liveFiles(Request request) throws IOException {
    Table table = request.table();
    Snapshot head = table.currentSnapshot();
    List<Object> files = new ArrayList<>();
    for (ManifestFile manifest : head.dataManifests(table.io())) {
      try (var reader = ManifestFiles.read(manifest, table.io(), table.specs())) {
        reader.forEach(file -> files.add(show(file, manifest)));
      }
    }
    for (ManifestFile manifest : head.deleteManifests(table.io())) {
      try (var reader = ManifestFiles.readDeleteManifest(manifest, table.io(), table.specs())) {
        reader.forEach(file -> files.add(show(file, manifest)));
      }
    }
    return files;
  }

  private static Map<String, Object> show(ContentFile<?> file, ManifestFile manifest) {
    Map<String, Object> shown = new HashMap<>();
    shown.put("location", file.location());
    shown.put("content", file.content().id());
    shown.put("records", file.recordCount());
    shown.put("sequence_number", file.dataSequenceNumber());
    shown.put("file_sequence_number", file.fileSequenceNumber());
    shown.put("manifest", manifest.path());
    return shown;
  }

  /** The names in the one struct that joins the fields of all specs. */
  private static Object partitionFields(Request request) {
    Table files = MetadataTableUtils.createMetadataTableInstance(request.table(), MetadataTableType.FILES);
    return files.schema().findType("partition").asStructType().fields().stream().map(Types.NestedField::name).toList();
  }
}
