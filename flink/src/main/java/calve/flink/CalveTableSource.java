package calve.flink;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.SourceProvider;
import org.apache.flink.table.connector.source.abilities.SupportsFilterPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsLimitPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsProjectionPushDown;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;

/** Takes what the planner pushes down. */
final class CalveTableSource
    implements ScanTableSource, SupportsProjectionPushDown, SupportsFilterPushDown, SupportsLimitPushDown {
  private final CalveTable table;
  private final Integer parallelism;
  private ReadRequest request;
  private List<String> names; // By which the planner knows the request's columns.

  /** {@code parallelism} may be null. */
  CalveTableSource(CalveTable table, ReadRequest request, Integer parallelism) {
    this.table = table;
    this.request = request;
    this.parallelism = parallelism;
    names = request.rowType().getFieldNames();
  }

  @Override
  public ChangelogMode getChangelogMode() {
    return request.isChangelog() ? ChangelogMode.all() : ChangelogMode.insertOnly();
  }

  @Override
  public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
    return SourceProvider.of(new CalveSource(table, request), parallelism);
  }

  @Override
  public boolean supportsNestedProjection() {
    return true;
  }

  @Override
  public void applyProjection(int[][] fields, DataType produced) {
    RowType tableType = request.tableType();
    List<List<String>> paths = new ArrayList<>();
    for (int[] indexes : fields) {
      List<String> path = new ArrayList<>(request.columns().get(indexes[0]));
      for (int depth = 1; depth < indexes.length; depth++) {
        path.add(((RowType) ReadRequest.typeAt(tableType, path)).getFieldNames().get(indexes[depth]));
      }
      paths.add(path);
    }
    request = request.select(paths);
    names = DataType.getFieldNames(produced);
  }

  @Override
  public Result applyFilters(List<ResolvedExpression> filters) {
    Map<String, List<String>> paths = new HashMap<>();
    for (int at = 0; at < request.columns().size(); at++) {
      paths.put(names.get(at), request.columns().get(at));
    }
    FilterText writer = new FilterText(request.tableType(), paths);
    List<ResolvedExpression> accepted = filters.stream().filter(filter -> writer.of(filter).isPresent()).toList();
    request = request.where(accepted.stream().flatMap(filter -> writer.of(filter).stream()).toList());
    return Result.of(accepted, filters);
  }

  @Override
  public void applyLimit(long limit) {
    request = request.limit(limit);
  }

  @Override
  public DynamicTableSource copy() {
    CalveTableSource copy = new CalveTableSource(table, request, parallelism);
    copy.names = names;
    return copy;
  }

  @Override
  public String asSummaryString() {
    return "Calve table " + table;
  }
}
