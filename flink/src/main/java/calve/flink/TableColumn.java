package calve.flink;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;

/**
 * A column of the table, as far as writing needs to know it.
 *
 * @param type Iceberg's name for it, without parameters
 * @param size a decimal's precision, or the length of a fixed
 */
record TableColumn(String name, String type, int size, int scale, List<TableColumn> children) {
  /** From what DescribeColumn() in src/flink/sink/sink_methods.cc gives. */
  static TableColumn parse(Iterator<String> words) {
    TableColumn column = new TableColumn(
        words.next(), words.next(), Integer.parseInt(words.next()), Integer.parseInt(words.next()), new ArrayList<>());
    for (int left = Integer.parseInt(words.next()); left > 0; left--) {
      column.children.add(parse(words));
    }
    return column;
  }

  String typeText() {
    return switch (type) {
      case "decimal" -> "decimal(" + size + ", " + scale + ")";
      case "fixed" -> "fixed[" + size + "]";
      default -> type;
    };
  }
}
