package calve.flink;

import java.util.List;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.catalog.CatalogFunction;
import org.apache.flink.table.catalog.CatalogPartition;
import org.apache.flink.table.catalog.CatalogPartitionSpec;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.exceptions.CatalogException;
import org.apache.flink.table.catalog.exceptions.FunctionNotExistException;
import org.apache.flink.table.catalog.stats.CatalogColumnStatistics;
import org.apache.flink.table.catalog.stats.CatalogTableStatistics;
import org.apache.flink.table.expressions.Expression;

/** The parts of Flink's Catalog that Calve has no use for: views, functions, Hive's partitions and statistics. */
abstract class TablesOnlyCatalog implements Catalog {
  static CatalogException unsupported(String what) {
    return new CatalogException("a Calve catalog does not " + what);
  }

  private static CatalogException partitionsAreHidden() {
    return unsupported("manage partitions by name. The metadata table TABLE$partitions lists them");
  }

  private static CatalogException keepsNoFunctions() {
    return unsupported("keep functions. Use CREATE TEMPORARY FUNCTION");
  }

  private static CatalogException keepsNoStatistics() {
    return unsupported("take statistics from Flink");
  }

  @Override
  public List<String> listViews(String database) {
    return List.of();
  }

  @Override
  public List<CatalogPartitionSpec> listPartitions(ObjectPath table) {
    throw partitionsAreHidden();
  }

  @Override
  public List<CatalogPartitionSpec> listPartitions(ObjectPath table, CatalogPartitionSpec spec) {
    throw partitionsAreHidden();
  }

  @Override
  public List<CatalogPartitionSpec> listPartitionsByFilter(ObjectPath table, List<Expression> filters) {
    throw partitionsAreHidden();
  }

  @Override
  public CatalogPartition getPartition(ObjectPath table, CatalogPartitionSpec spec) {
    throw partitionsAreHidden();
  }

  @Override
  public boolean partitionExists(ObjectPath table, CatalogPartitionSpec spec) {
    throw partitionsAreHidden();
  }

  @Override
  public void createPartition(ObjectPath table, CatalogPartitionSpec spec, CatalogPartition partition, boolean ignore) {
    throw partitionsAreHidden();
  }

  @Override
  public void dropPartition(ObjectPath table, CatalogPartitionSpec spec, boolean ignore) {
    throw partitionsAreHidden();
  }

  @Override
  public void alterPartition(ObjectPath table, CatalogPartitionSpec spec, CatalogPartition partition, boolean ignore) {
    throw partitionsAreHidden();
  }

  @Override
  public List<String> listFunctions(String database) {
    return List.of();
  }

  @Override
  public CatalogFunction getFunction(ObjectPath function) throws FunctionNotExistException {
    throw new FunctionNotExistException("", function);
  }

  @Override
  public boolean functionExists(ObjectPath function) {
    return false;
  }

  @Override
  public void createFunction(ObjectPath path, CatalogFunction function, boolean ignore) {
    throw keepsNoFunctions();
  }

  @Override
  public void alterFunction(ObjectPath path, CatalogFunction function, boolean ignore) {
    throw keepsNoFunctions();
  }

  @Override
  public void dropFunction(ObjectPath path, boolean ignore) {
    throw keepsNoFunctions();
  }

  @Override
  public CatalogColumnStatistics getTableColumnStatistics(ObjectPath table) {
    return CatalogColumnStatistics.UNKNOWN;
  }

  @Override
  public CatalogTableStatistics getPartitionStatistics(ObjectPath table, CatalogPartitionSpec spec) {
    return CatalogTableStatistics.UNKNOWN;
  }

  @Override
  public CatalogColumnStatistics getPartitionColumnStatistics(ObjectPath table, CatalogPartitionSpec spec) {
    return CatalogColumnStatistics.UNKNOWN;
  }

  @Override
  public void alterTableStatistics(ObjectPath table, CatalogTableStatistics statistics, boolean ignore) {
    throw keepsNoStatistics();
  }

  @Override
  public void alterTableColumnStatistics(ObjectPath table, CatalogColumnStatistics statistics, boolean ignore) {
    throw keepsNoStatistics();
  }

  @Override
  public void alterPartitionStatistics(
      ObjectPath table, CatalogPartitionSpec spec, CatalogTableStatistics statistics, boolean ignore) {
    throw keepsNoStatistics();
  }

  @Override
  public void alterPartitionColumnStatistics(
      ObjectPath table, CatalogPartitionSpec spec, CatalogColumnStatistics statistics, boolean ignore) {
    throw keepsNoStatistics();
  }
}
