package calve.peer;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.OverwriteFiles;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.BaseDeleteLoader;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.DeleteGranularity;
import org.apache.iceberg.deletes.PositionDelete;
import org.apache.iceberg.deletes.PositionDeleteIndex;
import org.apache.iceberg.expressions.Evaluator;
import org.apache.iceberg.io.DeleteWriteResult;
import org.apache.iceberg.io.FanoutPositionOnlyDeleteWriter;
import org.apache.iceberg.io.PartitioningDVWriter;
import org.apache.iceberg.io.PartitioningWriter;
import org.apache.iceberg.util.ContentFileUtil;

/** Changes rows as an engine on Iceberg Java would. */
final class RowRequests {
  static final Map<String, Peer.Handler> HANDLERS = Map.of("change_rows", RowRequests::changeRows, "delete_by_equality",
      RowRequests::deleteByEquality, "compact", RowRequests::compact, "lineage", RowRequests::lineage);

  /**
   * Deletes the rows that meet "where" and whose position is a multiple of "every", or with "set" updates them. Under
   * "merge_on_read" that writes position deletes on version 2 and deletion vectors on version 3.
   */
  private static Object changeRows(Request request) throws IOException {
    LiveRows live = new LiveRows(request.table());
    Evaluator filter = new Evaluator(live.schema.asStruct(), ScanRequests.filter(live.schema, request.get("where")));
    InternalRecordWrapper wrapper = new InternalRecordWrapper(live.schema.asStruct());
    long every = request.get("every").asLong();
    boolean mergeOnRead = request.get("merge_on_read").asBoolean();
    List<LiveRows.Row> matching = new ArrayList<>();
    List<LiveRows.Row> others = new ArrayList<>();
    live.forEach(row -> {
      if (row.position() % every == 0 && filter.eval(wrapper.wrap(row.values()))) {
        matching.add(row);
      } else if (!mergeOnRead) {
        others.add(row);
      }
    });
    if (matching.isEmpty()) {
      return null;
    }
    List<Record> updated = new ArrayList<>();
    if (request.has("set")) {
      matching.forEach(row -> updated.add(update(live, row.values(), request.get("set"))));
    }
    if (mergeOnRead) {
      deleteByPosition(live, matching, updated, DeleteGranularity.fromString(request.text("granularity")));
    } else {
      overwrite(live, matching, others, updated);
    }
    return live.table.currentSnapshot().snapshotId();
  }

  private static Record update(LiveRows live, Record old, JsonNode set) {
    Record row = old.copy();
    set.properties().forEach(
        cell -> row.setField(cell.getKey(), Values.fromJson(live.schema.findType(cell.getKey()), cell.getValue())));
    if (live.hasLineage) {
      row.setField("_last_updated_sequence_number", null);
    }
    return row;
  }

  private static void overwrite(
      LiveRows live, List<LiveRows.Row> matching, List<LiveRows.Row> others, List<Record> written) throws IOException {
    Set<String> touched = new HashSet<>();
    matching.forEach(row -> touched.add(row.task().file().location()));
    others.stream()
        .filter(row -> touched.contains(row.task().file().location()))
        .forEach(row -> written.add(row.values()));
    OverwriteFiles overwrite = live.table.newOverwrite();
    touched.forEach(location -> overwrite.deleteFile(live.tasks.get(location).file()));
    live.write(written).forEach(overwrite::addFile);
    overwrite.commit();
  }

  private static void deleteByPosition(
      LiveRows live, List<LiveRows.Row> rows, List<Record> added, DeleteGranularity granularity) throws IOException {
    Table table = live.table;
    Function<CharSequence, PositionDeleteIndex> earlier = location -> {
      List<DeleteFile> files = new ArrayList<>(live.tasks.get(location.toString()).deletes());
      files.removeIf(file
          -> file.content() != FileContent.POSITION_DELETES
              || !(live.hasLineage || ContentFileUtil.isFileScoped(file)));
      return files.isEmpty()
          ? null
          : new BaseDeleteLoader(file -> table.io().newInputFile(file.location())).loadPositionDeletes(files, location);
    };
    PartitioningWriter<PositionDelete<Record>, DeleteWriteResult> writer = live.hasLineage
        ? new PartitioningDVWriter<>(live.locations(FileFormat.PUFFIN), earlier)
        : new FanoutPositionOnlyDeleteWriter<>(
              new GenericFileWriterFactory.Builder(table).deleteFileFormat(live.format()).build(),
              live.locations(live.format()), table.io(), Long.MAX_VALUE, granularity,
              granularity == DeleteGranularity.FILE ? earlier : location -> null);
    try (writer) {
      for (LiveRows.Row row : rows) {
        writer.write(PositionDelete.<Record>create().set(row.task().file().location(), row.position()),
            row.task().spec(), row.task().file().partition());
      }
    }
    RowDelta delta = table.newRowDelta().validateFromSnapshot(table.currentSnapshot().snapshotId());
    writer.result().deleteFiles().forEach(delta::addDeletes);
    writer.result().rewrittenDeleteFiles().forEach(delta::removeDeletes);
    live.write(added).forEach(delta::addRows);
    delta.commit();
  }

  private record Scope(PartitionSpec spec, StructLike partition) {}

  /**
   * Deletes the keys of "rows", whose columns are "key", and with "insert" adds the rows. There is one unpartitioned
   * delete file, or with "by_partition" one in each partition that holds a key.
   */
  private static Object deleteByEquality(Request request) throws IOException {
    Table table = request.table();
    List<String> names = request.get("key").valueStream().map(JsonNode::asText).toList();
    Schema key = table.schema().select(names);
    List<Record> keys =
        request.get("rows").valueStream().map(row -> (Record) Values.fromJson(key.asStruct(), row)).toList();
    LiveRows live = new LiveRows(table);
    Map<String, Scope> scopes = new HashMap<>();
    if (request.get("by_partition").asBoolean()) {
      live.forEach(row -> {
        if (keys.stream().anyMatch(
                one -> names.stream().allMatch(name -> one.getField(name).equals(row.values().getField(name))))) {
          Scope scope = new Scope(row.task().spec(), row.task().file().partition());
          scopes.put(scope.spec().specId() + "/" + scope.partition(), scope);
        }
      });
    }
    if (scopes.isEmpty()) {
      scopes.put("", new Scope(unpartitionedSpec(table), null));
    }

    var files = new GenericFileWriterFactory.Builder(table)
                    .deleteFileFormat(live.format())
                    .equalityDeleteRowSchema(key)
                    .equalityFieldIds(key.columns().stream().mapToInt(field -> field.fieldId()).toArray())
                    .build();
    RowDelta delta = table.newRowDelta();
    for (Scope scope : scopes.values()) {
      var location = live.locations(live.format()).newOutputFile();
      var writer = files.newEqualityDeleteWriter(location, scope.spec(), scope.partition());
      try (writer) {
        writer.write(keys);
      }
      delta.addDeletes(writer.toDeleteFile());
    }
    if (request.get("insert").asBoolean()) {
      WriteRequests.writeDataFiles(table, request.get("rows")).forEach(delta::addRows);
    }
    delta.commit();
    return table.currentSnapshot().snapshotId();
  }

  private static PartitionSpec unpartitionedSpec(Table table) {
    if (table.specs().values().stream().noneMatch(spec -> spec.fields().isEmpty())) {
      var update = table.updateSpec().addNonDefaultSpec();
      table.spec().fields().forEach(field -> update.removeField(field.name()));
      update.commit();
    }
    return table.specs().values().stream().filter(spec -> spec.fields().isEmpty()).findFirst().orElseThrow();
  }

  /** Writes all live rows again, under the default spec. */
  private static Object compact(Request request) throws IOException {
    LiveRows live = new LiveRows(request.table());
    if (live.tasks.isEmpty()) {
      return null;
    }
    var head = live.table.currentSnapshot();
    RewriteFiles rewrite =
        live.table.newRewrite().validateFromSnapshot(head.snapshotId()).dataSequenceNumber(head.sequenceNumber());
    live.tasks.values().forEach(task -> rewrite.deleteFile(task.file()));
    live.write(live.all().stream().map(LiveRows.Row::values).toList()).forEach(rewrite::addFile);
    rewrite.commit();
    return live.table.currentSnapshot().snapshotId();
  }

  /** For each row: "column", _row_id and _last_updated_sequence_number. */
  private static Object lineage(Request request) throws IOException {
    List<String> names = List.of(request.text("column"), "_row_id", "_last_updated_sequence_number");
    return new LiveRows(request.table())
        .all()
        .stream()
        .map(row -> names.stream().map(row.values()::getField).toList())
        .toList();
  }
}
