package calve.peer;

import java.util.Map;
import org.apache.iceberg.Table;
import org.apache.iceberg.UpdatePartitionSpec;
import org.apache.iceberg.UpdateProperties;
import org.apache.iceberg.UpdateSchema;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.transforms.Transforms;
import org.apache.iceberg.types.Types;

/** Changes a table's columns, partitioning and properties. */
final class DefinitionRequests {
  static final Map<String, Peer.Handler> HANDLERS = Map.of("alter_column", DefinitionRequests::alterColumn,
      "repartition", DefinitionRequests::repartition, "put_properties", DefinitionRequests::putProperties);

  private static Object alterColumn(Request request) {
    UpdateSchema update = request.table().updateSchema();
    String column = request.text("column");
    switch (request.text("action")) {
      case "add" -> update.addColumn(column, Types.fromPrimitiveString(request.text("to")));
      case "drop" -> update.deleteColumn(column);
      case "rename" -> update.renameColumn(column, request.text("to"));
      case "widen" -> update.updateColumn(column, Types.fromPrimitiveString(request.text("to")));
      case "move_first" -> update.moveFirst(column);
      default -> throw new IllegalArgumentException("no action named " + request.text("action"));
    }
    update.commit();
    return null;
  }

  /** Replaces the partition fields by "terms", each [COLUMN, TRANSFORM]. */
  private static Object repartition(Request request) {
    Table table = request.table();
    UpdatePartitionSpec update = table.updateSpec();
    table.spec()
        .fields()
        .stream()
        .filter(field -> !field.transform().equals(Transforms.alwaysNull()))
        .forEach(field -> update.removeField(field.name()));
    request.get("terms").forEach(term
        -> update.addField(Expressions.transform(term.get(0).asText(), Transforms.fromString(term.get(1).asText()))));
    update.commit();
    return null;
  }

  /** "format-version" among them upgrades the table. */
  private static Object putProperties(Request request) {
    UpdateProperties update = request.table().updateProperties();
    request.strings("properties").forEach(update::set);
    update.commit();
    return null;
  }
}
