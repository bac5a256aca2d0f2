#include "flink/opening.h"

#include <utility>

#include "base/error.h"
#include "catalog/java_catalogs.h"
#include "flink/bridge.h"
#include "table/table.h"

namespace calve::jni {
namespace {

std::string TypeOfCatalogClass(const std::string& name) {
  for (const auto& [type, java_class] : kJavaCatalogs) {
    if (name == java_class) return std::string(type);
  }
  Fail(ErrorKind::kUsage, "Calve cannot run the catalog-impl {}. Give a catalog-type", Quote(name));
}

}  // namespace

CatalogConfig CatalogFromFlinkOptions(const std::string& name, Properties options) {
  options.erase("type");
  if (options.contains("catalog-type") && options.contains("catalog-impl")) {
    Fail(ErrorKind::kUsage, "give the catalog {} a catalog-type or a catalog-impl, not both", Quote(name));
  }
  if (const auto type = options.extract("catalog-type")) options["type"] = type.mapped();
  if (const auto type = options.extract("catalog-impl")) options["type"] = TypeOfCatalogClass(type.mapped());
  if (options.contains("type") || options.contains("uri")) return {.name = name, .properties = std::move(options)};
  if (GetString(options, "warehouse").empty()) {
    Fail(ErrorKind::kUsage, "the catalog {} needs a 'warehouse', or a 'catalog-type' and its 'uri'", Quote(name));
  }
  CatalogConfig embedded = ResolveCatalog({.warehouse = GetString(options, "warehouse")});
  embedded.properties.merge(options);
  return embedded;
}

TableName TableNameFromJava(JNIEnv* env, jobjectArray parts) {
  TableName name{.space = StringsFromJava(env, parts)};
  if (name.space.size() < 2) Fail(ErrorKind::kUsage, "a table's name needs a database, as in db.events");
  name.name = std::move(name.space.back());
  name.space.pop_back();
  return name;
}

CALVE_JNI(jlong, NativeCatalog, open, jstring name, jobjectArray options) {
  return Guarded(env, [&] {
    const CatalogConfig config = CatalogFromFlinkOptions(FromJava(env, name), PropertiesFromJava(env, options));
    return NewHandle(OpenCatalog(config, SystemRuntime()));
  });
}

CALVE_JNI(jlong, NativeTable, load, jlong catalog, jobjectArray name) {
  return Guarded(env, [&] {
    return NewHandle(std::make_shared<Table>(
        Table::Load(FromHandle<Catalog>(catalog), TableNameFromJava(env, name), SystemRuntime())));
  });
}

}  // namespace calve::jni
