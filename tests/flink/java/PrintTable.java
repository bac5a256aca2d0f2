package calve.flink;

import java.util.Arrays;
import java.util.Map;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** Prints a column of db.t through the DataStream API. The arguments are the column and the catalog's options. */
public final class PrintTable {
  public static void main(String[] args) throws Exception {
    Map<String, String> options = Native.unflatten(Arrays.copyOfRange(args, 1, args.length));
    CalveSource source = CalveSource.of(CalveTable.of("lake", options, "db", "t"), Map.of()).select(args[0]);
    RowType type = source.rowType();
    StreamExecutionEnvironment job = new StreamExecutionEnvironment(GlobalConfiguration.loadConfiguration());
    for (RowData row : job.fromSource(source, WatermarkStrategy.noWatermarks(), "t").executeAndCollect(100)) {
      System.out.println(RowData.createFieldGetter(type.getTypeAt(0), 0).getFieldOrNull(row));
    }
  }
}
