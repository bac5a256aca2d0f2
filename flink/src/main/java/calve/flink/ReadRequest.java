package calve.flink;

import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.TimeType;
import org.apache.flink.util.TimeUtils;

/**
 * What a job reads, as SourceRequest in src/flink/source/request.h.
 *
 * @param settled the JSON in which native code has settled the options
 * @param columns of the result, each by the names that lead to it
 * @param filters SQL predicates. Rows that fail one may be left out
 * @param limit rows past it may be left out
 */
record ReadRequest(String settled, Duration pollInterval, List<List<String>> columns, List<String> filters, long limit)
    implements Serializable {
  private static final Set<String> OPTIONS =
      new TreeSet<>(List.of("streaming", "monitor-interval", "changelog", "consumer", "snapshot-id", "as-of-timestamp",
          "tag", "branch", "starting-strategy", "start-snapshot-id", "start-tag", "start-snapshot-timestamp",
          "end-snapshot-id", "end-tag", "split-size", "scan.parallelism", KafkaAfterHistory.STREAM));
  private static final Set<String> TUNING = Set.of("monitor-interval", "split-size", "scan.parallelism");

  /** A misspelt option would otherwise read the wrong rows in silence. */
  static void refuseUnknown(Set<String> options) {
    for (String key : options) {
      if (!OPTIONS.contains(key) && !key.startsWith(KafkaAfterHistory.PREFIX)) {
        throw new ValidationException("a read has no option '" + key + "'. It has: " + String.join(", ", OPTIONS));
      }
    }
  }

  /**
   * For options that are mixed with a catalog's, whose names are open. Refuses those that differ only in case and
   * punctuation from one that chooses the rows.
   */
  static void refuseMisspelt(Set<String> options) {
    for (String key : options) {
      for (String known : OPTIONS) {
        if (!key.equals(known) && !TUNING.contains(known) && letters(key).equals(letters(known))) {
          throw new ValidationException("a read has no option '" + key + "'. It has '" + known + "'");
        }
      }
    }
  }

  private static String letters(String key) {
    return key.toLowerCase(Locale.ROOT).replaceAll("[-_. ]", "");
  }

  /** With all columns. An old snapshot has its own schema if {@code ownSchema}, and otherwise the table's. */
  static ReadRequest resolve(NativeTable table, String metadataTable, Map<String, String> options, boolean ownSchema) {
    String settled = NativePlanner.resolve(table.handle, metadataTable, Native.flatten(options), ownSchema);
    Duration interval = TimeUtils.parseDuration(options.getOrDefault("monitor-interval", "1s"));
    if (interval.toMillis() <= 0) {
      throw new ValidationException("'monitor-interval' must be at least 1ms");
    }
    ReadRequest request = new ReadRequest(settled, interval, List.of(), List.of(), Long.MAX_VALUE);
    return request.selectNames(request.tableType().getFieldNames());
  }

  /** Where the table's current snapshot stands in each partition of a topic. */
  static Map<Integer, Long> offsetsAtHead(NativeTable table, String stream, String topic) {
    Map<Integer, Long> offsets = new TreeMap<>();
    for (String offset : NativePlanner.offsets(table.handle, stream, topic)) {
      offsets.put(offsets.size(), Long.parseLong(offset));
    }
    return offsets;
  }

  ReadRequest select(List<List<String>> paths) {
    return new ReadRequest(settled, pollInterval, paths, filters, limit);
  }

  ReadRequest selectNames(List<String> names) {
    return select(names.stream().map(List::of).toList());
  }

  ReadRequest where(List<String> more) {
    return new ReadRequest(
        settled, pollInterval, columns, Stream.concat(filters.stream(), more.stream()).toList(), limit);
  }

  ReadRequest limit(long rows) {
    return new ReadRequest(settled, pollInterval, columns, filters, rows);
  }

  /** Selects the columns by name, and checks that their types are the table's. */
  ReadRequest declare(RowType declared) {
    ReadRequest selected = selectNames(declared.getFieldNames());
    RowType stored = selected.rowType();
    for (int at = 0; at < declared.getFieldCount(); at++) {
      if (!fits(stored.getTypeAt(at), declared.getTypeAt(at))) {
        throw new ValidationException("column " + declared.getFieldNames().get(at) + " is " + stored.getTypeAt(at)
            + " in the table, but is declared as " + declared.getTypeAt(at));
      }
    }
    return selected;
  }

  private static boolean fits(LogicalType stored, LogicalType declared) {
    List<LogicalType> children = stored.getChildren();
    if (stored.getTypeRoot() != declared.getTypeRoot() || (stored.isNullable() && !declared.isNullable())) {
      return false;
    }
    if (stored instanceof RowType row && !row.getFieldNames().equals(((RowType) declared).getFieldNames())) {
      return false;
    }
    if (children.isEmpty()) { // Flink's DDL drops the precision of a TIME.
      return stored instanceof TimeType || stored.copy(true).equals(declared.copy(true));
    }
    return IntStream.range(0, children.size()).allMatch(at -> fits(children.get(at), declared.getChildren().get(at)));
  }

  RowType tableType() {
    return TypeMapping.toFlink(Json.parse(settled).get("schema"));
  }

  RowType rowType() {
    RowType table = tableType();
    List<RowType.RowField> fields = new ArrayList<>();
    for (List<String> path : columns) {
      String name = path.size() == 1 ? path.get(0) : fields.size() + ":" + String.join(".", path);
      fields.add(new RowType.RowField(name, typeAt(table, path)));
    }
    return new RowType(false, fields);
  }

  static LogicalType typeAt(LogicalType type, List<String> path) {
    for (String name : path) {
      int at = type instanceof RowType row ? row.getFieldIndex(name) : -1;
      if (at < 0) {
        throw new ValidationException("the table has no column " + String.join(".", path));
      }
      LogicalType child = type.getChildren().get(at);
      type = type.isNullable() ? child.copy(true) : child;
    }
    return type;
  }

  boolean isBounded() {
    return Json.parse(settled).get("bounded").asBoolean();
  }

  boolean isChangelog() {
    return Json.parse(settled).get("changelog").asBoolean();
  }

  /** Empty if there is none. */
  String consumer() {
    return Json.parse(settled).get("consumer").asText();
  }

  /** The planner's first position. */
  String start() {
    return Json.parse(settled).get("start").asText();
  }

  String toJson() {
    ObjectNode json = ((ObjectNode) Json.parse(settled)).put("limit", limit);
    json.set("columns", Json.of(columns));
    json.set("filters", Json.of(filters));
    return json.toString();
  }
}
