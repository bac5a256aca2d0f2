package calve.flink;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.TableChange;

/** Writes the changes of an ALTER TABLE as the steps that src/flink/catalog/alter.cc takes. */
final class TableChanges {
  private final List<ObjectNode> steps = new ArrayList<>();

  private TableChanges() {}

  static String toJson(List<TableChange> changes) {
    TableChanges all = new TableChanges();
    changes.forEach(all::add);
    return Json.of(all.steps).toString();
  }

  private void add(TableChange change) {
    if (change instanceof TableChange.SetOption set) {
      step("set", set.getKey()).put("value", set.getValue());
    } else if (change instanceof TableChange.ResetOption reset) {
      step("reset", reset.getKey());
    } else if (change instanceof TableChange.AddColumn added) {
      stepWithColumn("add", added.getColumn());
      move(added.getColumn(), added.getPosition());
    } else if (change instanceof TableChange.DropColumn dropped) {
      step("drop", dropped.getColumnName());
    } else if (change instanceof TableChange.ModifyColumnName renamed) {
      step("rename", renamed.getOldColumnName()).put("value", renamed.getNewColumnName());
    } else if (change instanceof TableChange.ModifyColumnComment commented) {
      step("comment", commented.getOldColumn().getName()).put("value", commented.getNewComment());
    } else if (change instanceof TableChange.ModifyColumnPosition moved) {
      move(moved.getNewColumn(), moved.getNewPosition());
    } else if (change instanceof TableChange.ModifyColumn modified) {
      stepWithColumn("restate", modified.getNewColumn());
      move(modified.getNewColumn(), modified.getNewPosition());
    } else if (change instanceof TableChange.AddUniqueConstraint key) {
      step("key", "").set("columns", Json.of(key.getConstraint().getColumns()));
    } else if (change instanceof TableChange.ModifyUniqueConstraint key) {
      step("key", "").set("columns", Json.of(key.getNewConstraint().getColumns()));
    } else if (change instanceof TableChange.DropConstraint) {
      step("key", "");
    } else {
      throw new ValidationException(
          "an Iceberg table has no WATERMARK, and its buckets change by SET ('partitioning'='...'): " + change);
    }
  }

  private ObjectNode step(String op, String name) {
    ObjectNode step = Json.object().put("op", op).put("name", name);
    steps.add(step);
    return step;
  }

  private void stepWithColumn(String op, Column column) {
    step(op, column.getName()).set("column", Tables.columns(List.of(column)));
  }

  private void move(Column column, TableChange.ColumnPosition position) {
    if (position != null) {
      step("move", column.getName()).put("value", position instanceof TableChange.After after ? after.column() : "");
    }
  }
}
