package calve.flink;

import java.time.Instant;
import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.apache.flink.table.annotation.ArgumentHint;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.procedure.ProcedureContext;
import org.apache.flink.table.procedures.Procedure;
import org.apache.flink.types.Row;

/** What CALL runs, in the process that plans the statement. The classes are public because Flink reflects on them. */
public final class Procedures {
  private Procedures() {}

  /** By name. Spark keeps them in `system`, which Flink takes only in backticks. */
  static Map<String, Procedure> in(String database, CalveCatalog catalog) {
    if (!database.equals("sys") && !database.equals("system")) {
      return Map.of();
    }
    return new TreeMap<>(Map.of("expire_snapshots", new ExpireSnapshots(catalog), "rewrite_data_files",
        new RewriteDataFiles(catalog), "rollback_to_snapshot", new RollbackToSnapshot(catalog)));
  }

  private static Row[] run(CalveCatalog catalog, String name, Function<Long, long[]> work) {
    if (name == null) {
      throw new ValidationException("the argument `table` must not be NULL");
    }
    String whole = name.contains(".") ? name : catalog.getDefaultDatabase() + "." + name;
    try (NativeTable table = catalog.load(whole.split("\\."))) {
      return new Row[] {Row.of(Arrays.stream(work.apply(table.handle)).boxed().toArray())};
    }
  }

  /** Compaction. */
  public static final class RewriteDataFiles implements Procedure {
    private final CalveCatalog catalog;

    RewriteDataFiles(CalveCatalog catalog) {
      this.catalog = catalog;
    }

    public @DataTypeHint(
        "ROW<rewritten_data_files_count BIGINT, added_data_files_count BIGINT, rewritten_bytes_count BIGINT>")
    Row[] call(ProcedureContext context, @ArgumentHint(name = "table") String table,
        @ArgumentHint(name = "where", isOptional = true) String where,
        @ArgumentHint(name = "sort_order", isOptional = true) String sortOrder,
        @ArgumentHint(name = "rewrite_all", isOptional = true) Boolean rewriteAll) {
      return run(catalog, table, handle -> rewrite(handle, where, sortOrder, Boolean.TRUE.equals(rewriteAll)));
    }
  }

  /** Files go once their grace has passed, as a running job may still read them. */
  public static final class ExpireSnapshots implements Procedure {
    private final CalveCatalog catalog;

    ExpireSnapshots(CalveCatalog catalog) {
      this.catalog = catalog;
    }

    public @DataTypeHint("ROW<expired_snapshots_count BIGINT, deleted_files_count BIGINT, waiting_files_count BIGINT>")
    Row[] call(ProcedureContext context, @ArgumentHint(name = "table") String table,
        @ArgumentHint(name = "older_than", isOptional = true, type = @DataTypeHint("TIMESTAMP_LTZ(3)"))
        Instant olderThan, @ArgumentHint(name = "retain_last", isOptional = true) Integer retainLast) {
      if (retainLast != null && retainLast < 1) {
        throw new ValidationException("retain_last must be at least 1");
      }
      long olderThanMillis = olderThan != null ? Math.max(0, olderThan.toEpochMilli()) : -1;
      return run(catalog, table, handle -> expire(handle, olderThanMillis, retainLast != null ? retainLast : -1));
    }
  }

  /** To an ancestor of the current snapshot. */
  public static final class RollbackToSnapshot implements Procedure {
    private final CalveCatalog catalog;

    RollbackToSnapshot(CalveCatalog catalog) {
      this.catalog = catalog;
    }

    public @DataTypeHint("ROW<previous_snapshot_id BIGINT, current_snapshot_id BIGINT>") Row[] call(
        ProcedureContext context, @ArgumentHint(name = "table") String table,
        @ArgumentHint(name = "snapshot_id") Long snapshotId) {
      if (snapshotId == null) {
        throw new ValidationException("snapshot_id must not be NULL");
      }
      return run(catalog, table, handle -> rollBack(handle, snapshotId));
    }
  }

  private static native long[] rewrite(long table, String where, String sortOrder, boolean all);

  private static native long[] expire(long table, long olderThanMillis, int retainLast);

  private static native long[] rollBack(long table, long snapshotId);
}
