package calve.flink;

import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.factories.CatalogFactory;

/** CREATE CATALOG ... WITH ('type'='calve'). Native code reads the options. */
public final class CalveCatalogFactory implements CatalogFactory {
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
  public Catalog createCatalog(Context context) {
    return new CalveCatalog(context.getName(), context.getOptions());
  }
}
