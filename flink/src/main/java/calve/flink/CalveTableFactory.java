package calve.flink;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.types.logical.RowType;

/** The tables of a Calve catalog, and those with 'connector'='calve', whose options say where they are. */
public final class CalveTableFactory implements DynamicTableSourceFactory, DynamicTableSinkFactory {
  private final CalveCatalog catalog; // Null for the connector.

  public CalveTableFactory() {
    this(null);
  }

  CalveTableFactory(CalveCatalog catalog) {
    this.catalog = catalog;
  }

  @Override
  public String factoryIdentifier() {
    return "calve";
  }

  @Override
  public Set<ConfigOption<?>> requiredOptions() {
    return Set.of();
  }

  @Override
  public Set<ConfigOption<?>> optionalOptions() {
    return Set.of();
  }

  @Override
  public DynamicTableSource createDynamicTableSource(Context context) {
    Tables.Name name = nameOf(context);
    CalveTable place = locate(context, name.parts());
    ResolvedCatalogTable declared = context.getCatalogTable();
    Map<String, String> options = new HashMap<>(declared.getOptions());
    declared.getSnapshot().ifPresent(millis -> options.put("as-of-timestamp", millis.toString()));
    try (NativeTable table = catalog != null ? catalog.load(name.parts()) : place.load()) {
      if (catalog != null) {
        Set<String> hinted = new HashSet<>(options.keySet());
        hinted.removeAll(Json.stringMap(Tables.describe(table, name.metadataTable(), null).path("options")).keySet());
        ReadRequest.refuseUnknown(hinted);
      } else {
        ReadRequest.refuseMisspelt(options.keySet());
      }
      RowType columns = (RowType) context.getPhysicalRowDataType().getLogicalType();
      ReadRequest request =
          ReadRequest.resolve(table, name.metadataTable(), options, declared.getSnapshot().isPresent())
              .declare(columns);
      if (options.keySet().stream().anyMatch(key -> key.startsWith(KafkaAfterHistory.PREFIX))) {
        return KafkaAfterHistory.create(context, table, new CalveSource(place, request));
      }
      return new CalveTableSource(place, request, Configuration.fromMap(options).get(FactoryUtil.SOURCE_PARALLELISM));
    }
  }

  @Override
  public DynamicTableSink createDynamicTableSink(Context context) {
    ResolvedCatalogTable declared = context.getCatalogTable();
    CalveTable place = locate(context, nameOf(context).partsToChange());
    return new CalveTableSink(place, declared.getResolvedSchema(), declared.getOptions());
  }

  private Tables.Name nameOf(Context context) {
    ObjectIdentifier own = context.getObjectIdentifier();
    Map<String, String> options = catalog != null ? Map.of() : context.getCatalogTable().getOptions();
    return Tables.Name.of(options.getOrDefault("catalog-database", own.getDatabaseName()),
        options.getOrDefault("catalog-table", own.getObjectName()));
  }

  private CalveTable locate(Context context, String[] name) {
    if (catalog != null) {
      return catalog.locate(name);
    }
    Map<String, String> options = new HashMap<>(context.getCatalogTable().getOptions());
    String catalogName = options.getOrDefault("catalog-name", "default");
    options.keySet().removeAll(Set.of("connector", "catalog-name", "catalog-database", "catalog-table"));
    return CalveTable.of(catalogName, options, name);
  }
}
