#include <algorithm>

#include "base/error.h"
#include "catalog/config.h"
#include "catalog/hadoop/hadoop_catalog.h"
#include "catalog/sql/sql_catalog.h"
#include "storage/local_storage.h"

namespace calve {
namespace {

// As in PyIceberg, the URI may stand for the type.
std::string TypeOfCatalog(const Properties& properties) {
  if (properties.contains("type")) return ToLower(GetString(properties, "type"));
  const std::string uri = GetString(properties, "uri");
  if (uri.starts_with("http")) return "rest";
  if (uri.starts_with("thrift")) return "hive";
  if (uri.starts_with("sqlite") || uri.starts_with("postgresql") || uri.starts_with("jdbc:")) return "sql";
  Fail(ErrorKind::kUsage, "it has no `type`. Give sql or hadoop");
}

// SQLAlchemy's "sqlite:///PATH" or JDBC's "jdbc:sqlite:PATH".
std::string SqlitePathOf(std::string_view uri) {
  if (uri.empty()) Fail(ErrorKind::kUsage, "it has no `uri`. Give one such as sqlite:///warehouse/catalog.db");
  std::string_view path;
  if (uri.starts_with("jdbc:sqlite:")) {
    path = uri.substr(std::string_view("jdbc:sqlite:").size());
    if (path.starts_with("file:")) path = path.substr(0, path.find('?'));
  } else if (uri.starts_with("sqlite") && uri.contains(":///")) {
    path = uri.substr(0, uri.find('?')).substr(uri.find(":///") + 4);
  } else if (!uri.starts_with("sqlite")) {
    const std::string_view rest = uri.starts_with("jdbc:") ? uri.substr(5) : uri;
    Fail(ErrorKind::kUsage, "Calve's SQL catalog supports SQLite only, not {}",
         Quote(rest.substr(0, rest.find_first_of(":+/@"))));
  }
  if (path.empty() || path.contains(":memory:")) Fail(ErrorKind::kUsage, "its `uri` must name a database file");
  return std::string(path);
}

std::shared_ptr<Catalog> OpenByType(const CatalogConfig& config, Runtime runtime) {
  const std::string type = TypeOfCatalog(config.properties);
  if (type == "rest" || type == "hive" || type == "glue" || type == "nessie") {
    Fail(ErrorKind::kUsage, "Calve does not support the type {} yet. Use sql or hadoop", type);
  }
  if (type != "sql" && type != "jdbc" && type != "hadoop") {
    Fail(ErrorKind::kUsage, "{} is not a type of catalog. Use sql or hadoop", Quote(type));
  }
  const std::shared_ptr<Storage> storage = LocalStorage();
  const std::string database = type == "hadoop" ? "" : SqlitePathOf(GetString(config.properties, "uri"));
  std::string warehouse = GetString(config.properties, "warehouse");
  if (!warehouse.empty()) warehouse = LocalLocation(storage->Canonical(warehouse));

  if (type != "hadoop") {
    SqlCatalogOptions options{
        .name = config.name, .database_path = storage->Canonical(database), .warehouse = warehouse};
    const int64_t timeout = GetInteger(config.properties, "sqlite.busy-timeout-ms", options.busy_timeout_ms);
    options.busy_timeout_ms = static_cast<int>(std::clamp<int64_t>(timeout, 0, INT32_MAX));
    return OpenSqlCatalog(std::move(options), storage, std::move(runtime));
  }
  if (warehouse.empty()) Fail(ErrorKind::kUsage, "it has no `warehouse`. Give the folder that holds its tables");
  return OpenHadoopCatalog(warehouse, storage, std::move(runtime));
}

}  // namespace

std::shared_ptr<Catalog> OpenCatalog(const CatalogConfig& config, Runtime runtime) {
  try {
    return OpenByType(config, std::move(runtime));
  } catch (const Error& error) {
    throw error.At(Format("the catalog {}", Quote(config.name)));
  }
}

}  // namespace calve
