#include <algorithm>
#include <array>

#include "base/error.h"
#include "catalog/back_end.h"
#include "catalog/config.h"
#include "catalog/glue/glue_catalog.h"
#include "catalog/hadoop/hadoop_catalog.h"
#include "catalog/hive/hive_catalog.h"
#include "catalog/nessie/nessie_catalog.h"
#include "catalog/rest/rest_catalog.h"
#include "catalog/sql/sql_catalog.h"
#include "storage/location.h"
#include "storage/open_storage.h"

namespace calve {
namespace {

struct BackEnd {
  std::string_view type;
  std::shared_ptr<Catalog> (*open)(const BackEndConfig&);
};

std::shared_ptr<Catalog> OpenHadoopBackEnd(const BackEndConfig& config) {
  std::string warehouse = config.Warehouse();
  if (warehouse.empty()) Fail(ErrorKind::kUsage, "it has no `warehouse`. Give the folder that holds its tables");
  return OpenHadoopCatalog(std::move(warehouse), config.storage, config.runtime);
}

constexpr auto kBackEnds = std::to_array<BackEnd>({
    {.type = "glue", .open = OpenGlueCatalog},
    {.type = "hadoop", .open = OpenHadoopBackEnd},
    {.type = "hive", .open = OpenHiveCatalog},
    {.type = "jdbc", .open = OpenSqlCatalog},
    {.type = "nessie", .open = OpenNessieCatalog},
    {.type = "rest", .open = OpenRestCatalog},
    {.type = "sql", .open = OpenSqlCatalog},
});

std::string TypesOfCatalog() {
  std::vector<std::string> types;
  types.reserve(kBackEnds.size());
  for (const BackEnd& back_end : kBackEnds) types.emplace_back(back_end.type);
  return Join(types, ", ");
}

// As in PyIceberg, the URI may stand for the type.
std::string TypeOfCatalog(const Properties& properties) {
  if (properties.contains("type")) return ToLower(GetString(properties, "type"));
  const std::string uri = GetString(properties, "uri");
  if (uri.starts_with("http")) return "rest";
  if (uri.starts_with("thrift")) return "hive";
  for (const std::string_view scheme : {"sqlite", "postgres", "mysql", "mariadb", "jdbc:"}) {
    if (uri.starts_with(scheme)) return "sql";
  }
  Fail(ErrorKind::kUsage, "it has no `type`. Give one of {}", TypesOfCatalog());
}

}  // namespace

std::string BackEndConfig::Warehouse() const {
  const std::string warehouse = GetString(properties, "warehouse");
  return warehouse.empty() ? warehouse : LocationToRecord(warehouse);
}

std::shared_ptr<Catalog> OpenCatalog(const CatalogConfig& config, Runtime runtime) {
  std::shared_ptr<Storage> storage = OpenStorage({.properties = config.properties}, runtime);
  return OpenCatalogOn(std::move(storage), config, std::move(runtime));
}

std::shared_ptr<Catalog> OpenCatalogOn(std::shared_ptr<Storage> storage, const CatalogConfig& config, Runtime runtime) {
  try {
    const std::string type = TypeOfCatalog(config.properties);
    const auto* back_end = std::ranges::find(kBackEnds, type, &BackEnd::type);
    if (back_end == kBackEnds.end()) {
      Fail(ErrorKind::kUsage, "{} is not a type of catalog. Use one of {}", Quote(type), TypesOfCatalog());
    }
    return back_end->open({.name = config.name,
                           .properties = config.properties,
                           .storage = std::move(storage),
                           .runtime = std::move(runtime)});
  } catch (const Error& error) {
    throw error.At(Format("the catalog {}", Quote(config.name)));
  }
}

}  // namespace calve
