package calve.flink;

import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogDatabase;
import org.apache.flink.table.catalog.CatalogDatabaseImpl;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.TableChange;
import org.apache.flink.table.catalog.exceptions.DatabaseAlreadyExistException;
import org.apache.flink.table.catalog.exceptions.DatabaseNotEmptyException;
import org.apache.flink.table.catalog.exceptions.DatabaseNotExistException;
import org.apache.flink.table.catalog.exceptions.ProcedureNotExistException;
import org.apache.flink.table.catalog.exceptions.TableAlreadyExistException;
import org.apache.flink.table.catalog.exceptions.TableNotExistException;
import org.apache.flink.table.catalog.stats.CatalogTableStatistics;
import org.apache.flink.table.factories.Factory;
import org.apache.flink.table.procedures.Procedure;

/** Any of Calve's catalogs, as Flink's. It caches nothing, so each statement sees the tables as they are. */
final class CalveCatalog extends TablesOnlyCatalog {
  private final String name;
  private final Map<String, String> options;
  private NativeCatalog catalog;

  CalveCatalog(String name, Map<String, String> options) {
    this.name = name;
    this.options = Map.copyOf(options);
  }

  CalveTable locate(String[] parts) {
    return CalveTable.of(name, options, parts);
  }

  NativeTable load(String[] parts) {
    return new NativeTable(catalog, List.of(parts));
  }

  @Override
  public void open() {
    close();
    catalog = new NativeCatalog(name, options);
  }

  @Override
  public void close() {
    if (catalog != null) {
      catalog.close();
    }
  }

  @Override
  public Optional<Factory> getFactory() {
    return Optional.of(new CalveTableFactory(this));
  }

  /** It counts as existing, and the first table in it creates it. */
  @Override
  public String getDefaultDatabase() {
    return options.getOrDefault("default-database", "default");
  }

  @Override
  public List<String> listDatabases() {
    Set<String> names = new TreeSet<>(List.of(Databases.list(catalog.handle)));
    names.add(getDefaultDatabase());
    return List.copyOf(names);
  }

  private Optional<String[]> ofDatabase(String database, Supplier<String[]> read) {
    return ifFound(read).or(() -> Optional.ofNullable(database.equals(getDefaultDatabase()) ? new String[0] : null));
  }

  @Override
  public boolean databaseExists(String database) {
    return ofDatabase(database, () -> Databases.properties(catalog.handle, database)).isPresent();
  }

  @Override
  public CatalogDatabase getDatabase(String database) throws DatabaseNotExistException {
    Map<String, String> properties =
        Native.unflatten(ofDatabase(database, () -> Databases.properties(catalog.handle, database))
                .orElseThrow(() -> new DatabaseNotExistException(name, database)));
    String comment = properties.remove("comment");
    return new CatalogDatabaseImpl(properties, comment);
  }

  private static String[] propertiesOf(CatalogDatabase database) {
    Map<String, String> properties = new HashMap<>(database.getProperties());
    if (database.getComment() != null && !database.getComment().isEmpty()) {
      properties.put("comment", database.getComment());
    }
    return Native.flatten(properties);
  }

  @Override
  public void createDatabase(String database, CatalogDatabase definition, boolean mayExist)
      throws DatabaseAlreadyExistException {
    if (!Databases.create(catalog.handle, database, propertiesOf(definition)) && !mayExist) {
      throw new DatabaseAlreadyExistException(name, database);
    }
  }

  @Override
  public void alterDatabase(String database, CatalogDatabase definition, boolean mayLack)
      throws DatabaseNotExistException {
    if (databaseExists(database)) {
      Databases.replaceProperties(catalog.handle, database, propertiesOf(definition));
    } else if (!mayLack) {
      throw new DatabaseNotExistException(name, database);
    }
  }

  @Override
  public void dropDatabase(String database, boolean mayLack, boolean cascade)
      throws DatabaseNotExistException, DatabaseNotEmptyException {
    if (mayLack && !databaseExists(database)) {
      return;
    }
    for (String table : listTables(database)) {
      if (!cascade) {
        throw new DatabaseNotEmptyException(name, database);
      }
      Tables.drop(catalog.handle, new Tables.Name(database, table, "").parts());
    }
    Databases.drop(catalog.handle, database);
  }

  @Override
  public List<String> listTables(String database) throws DatabaseNotExistException {
    return List.of(ofDatabase(database, () -> Databases.tables(catalog.handle, database))
            .orElseThrow(() -> new DatabaseNotExistException(name, database)));
  }

  private NativeTable require(ObjectPath path) throws TableNotExistException {
    return ifFound(() -> load(Tables.Name.of(path).parts())).orElseThrow(() -> new TableNotExistException(name, path));
  }

  /** {@code asOfMillis} may be null. */
  private JsonNode describe(ObjectPath path, Long asOfMillis) throws TableNotExistException {
    try (NativeTable table = require(path)) {
      return Tables.describe(table, Tables.Name.of(path).metadataTable(), asOfMillis);
    }
  }

  @Override
  public CatalogBaseTable getTable(ObjectPath path) throws TableNotExistException {
    return Tables.toFlink(describe(path, null), null);
  }

  @Override
  public CatalogBaseTable getTable(ObjectPath path, long asOfMillis) throws TableNotExistException {
    return Tables.toFlink(describe(path, asOfMillis), asOfMillis);
  }

  /** Without a count of rows Flink would ask for partitions, so an unknown one is what Flink assumes anyway. */
  @Override
  public CatalogTableStatistics getTableStatistics(ObjectPath path) throws TableNotExistException {
    return new CatalogTableStatistics(describe(path, null).path("rows").asLong(100_000_000), -1, -1, -1);
  }

  @Override
  public boolean tableExists(ObjectPath path) {
    Optional<NativeTable> table = ifFound(() -> load(Tables.Name.of(path).parts()));
    table.ifPresent(NativeTable::close);
    return table.isPresent();
  }

  @Override
  public void createTable(ObjectPath path, CatalogBaseTable table, boolean mayExist)
      throws TableAlreadyExistException, DatabaseNotExistException {
    String definition = Tables.toIceberg(table).toString();
    if (!databaseExists(path.getDatabaseName())) {
      throw new DatabaseNotExistException(name, path.getDatabaseName());
    }
    try {
      Tables.create(catalog.handle, Native.flatten(options), Tables.Name.of(path).partsToChange(), definition);
    } catch (CalveException failure) {
      if (failure.kind() != CalveException.Kind.ALREADY_EXISTS || !tableExists(path)) {
        throw failure;
      }
      if (!mayExist) {
        throw new TableAlreadyExistException(name, path, failure);
      }
    }
  }

  /** The table's files stay. */
  @Override
  public void dropTable(ObjectPath path, boolean mayLack) throws TableNotExistException {
    if (isToChange(path, mayLack)) {
      Tables.drop(catalog.handle, Tables.Name.of(path).partsToChange());
    }
  }

  @Override
  public void renameTable(ObjectPath path, String newName, boolean mayLack) throws TableNotExistException {
    if (isToChange(path, mayLack)) {
      String[] to = Tables.Name.of(path.getDatabaseName(), newName).partsToChange();
      Tables.rename(catalog.handle, Tables.Name.of(path).partsToChange(), to);
    }
  }

  @Override
  public void alterTable(ObjectPath path, CatalogBaseTable result, List<TableChange> changes, boolean mayLack)
      throws TableNotExistException {
    if (isToChange(path, mayLack)) {
      try (NativeTable table = load(Tables.Name.of(path).partsToChange())) {
        Tables.alter(table.handle, TableChanges.toJson(changes));
      }
    }
  }

  /** The result alone cannot tell a renamed column from a new one. */
  @Override
  public void alterTable(ObjectPath path, CatalogBaseTable result, boolean mayLack) {
    throw unsupported("alter a table without the list of changes");
  }

  private boolean isToChange(ObjectPath path, boolean mayLack) throws TableNotExistException {
    boolean exists = tableExists(path);
    if (!exists && !mayLack) {
      throw new TableNotExistException(name, path);
    }
    return exists;
  }

  @Override
  public List<String> listProcedures(String database) {
    return List.copyOf(Procedures.in(database, this).keySet());
  }

  @Override
  public Procedure getProcedure(ObjectPath path) throws ProcedureNotExistException {
    Procedure procedure =
        Procedures.in(path.getDatabaseName(), this).get(path.getObjectName().toLowerCase(Locale.ROOT));
    if (procedure == null) {
      throw new ProcedureNotExistException(name, path);
    }
    return procedure;
  }

  private static <T> Optional<T> ifFound(Supplier<T> read) {
    try {
      return Optional.of(read.get());
    } catch (CalveException failure) {
      if (failure.kind() != CalveException.Kind.NOT_FOUND) {
        throw failure;
      }
      return Optional.empty();
    }
  }
}
