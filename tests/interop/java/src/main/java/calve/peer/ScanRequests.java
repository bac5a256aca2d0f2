package calve.peer;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SingleValueParser;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableScan;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.CloseableIterable;

/** Reads a table, at "snapshot" if that is given, keeping the rows that meet every condition in "where". */
final class ScanRequests {
  static final Map<String, Peer.Handler> HANDLERS = Map.of("scan", ScanRequests::scan);

  private static Object scan(Request request) throws IOException {
    Table table = request.table();
    TableScan scan = table.newScan();
    IcebergGenerics.ScanBuilder read = IcebergGenerics.read(table);
    if (request.has("snapshot")) {
      scan = scan.useSnapshot(request.get("snapshot").asLong());
      read = read.useSnapshot(request.get("snapshot").asLong());
    }
    Expression filter = filter(scan.schema(), request.get("where"));

    List<Object> rows = new ArrayList<>();
    try (CloseableIterable<Record> records = read.where(filter).build()) {
      // A record also has the columns that applying deletes needed.
      var columns = scan.schema().asStruct();
      records.forEach(record -> rows.add(Values.toJson(columns, record)));
    }
    List<FileScanTask> planned = new ArrayList<>();
    try (CloseableIterable<FileScanTask> tasks = scan.filter(filter).planFiles()) {
      tasks.forEach(planned::add);
    }
    return Map.of("rows", rows, "files", planned.size());
  }

  /** A condition is [COLUMN, OPERATION] or [COLUMN, OPERATION, VALUE]. */
  static Expression filter(Schema schema, JsonNode conditions) {
    Expression all = Expressions.alwaysTrue();
    for (JsonNode condition : conditions) {
      String column = condition.get(0).asText();
      Expression.Operation operation = Expression.Operation.fromString(condition.get(1).asText());
      Expression one = condition.size() == 2
          ? Expressions.predicate(operation, column)
          : Expressions.predicate(
                operation, column, SingleValueParser.fromJson(schema.findType(column), condition.get(2)));
      all = Expressions.and(all, one);
    }
    return all;
  }
}
