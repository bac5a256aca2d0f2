#include "sql/statements/catalog_options.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "catalog/config.h"
#include "catalog/java_catalogs.h"

namespace calve {
namespace {

// A key's first word, up to a dot or a dash. The back ends and stores read the rest.
constexpr std::string_view kCatalogKeyWords =
    " type catalog property default clients cache io uri warehouse table view s3 gcs adls hdfs hadoop fs dfs client "
    "http encryption kms jdbc sqlite init_catalog_tables pool_pre_ping hive ugi list glue lock rest header prefix "
    "token credential scope audience resource oauth2 auth authentication ssl snapshot namespace nessie ref unique "
    "oss transport iceberg sts ";

bool IsCatalogType(std::string_view type) {
  return type == "sql" || std::ranges::contains(kJavaCatalogs, type, &JavaCatalog::type);
}

class CatalogOptionReader {
 public:
  CatalogOptionReader(const Statement& statement, const OptionList& options)
      : statement_(statement), options_(options), left_(options.values) {}

  CatalogConfig Read(const std::string& name) {
    CheckKeys();
    TakeJvmOptions();
    std::string type = ToLower(Take("type"));
    if (type.empty()) Refuse("type", "a catalog needs the option 'type': 'iceberg' or 'calve'");
    const std::string kind = TakeKind();
    if (type == "calve" && kind.empty() && !left_.contains("uri")) return Embedded();
    if (type == "iceberg" || type == "calve") {
      type = !kind.empty() ? kind : type == "iceberg" ? "hive" : "";
    } else if (!kind.empty() || !IsCatalogType(type)) {
      Refuse("type", "'type' must be 'iceberg' or 'calve'");
    }
    if (type == "hive" && !left_.contains("uri")) {
      Refuse("type", "a Hive catalog needs a 'uri'. For another kind, give 'catalog-type'");
    }
    if (!type.empty()) left_["type"] = type;
    return {.name = name, .properties = std::move(left_)};
  }

 private:
  [[noreturn]] void Refuse(std::string_view key, std::string_view problem) const {
    const auto found = options_.offsets.find(key);
    statement_.FailAt(found != options_.offsets.end() ? found->second : 0, problem);
  }

  std::string Take(const std::string& key) {
    std::string value = GetString(left_, key);
    left_.erase(key);
    return value;
  }

  void CheckKeys() const {
    for (const std::string& key : left_ | std::views::keys) {
      if (key == "hive-conf-dir" || key == "hadoop-conf-dir") {
        Refuse(key, "Calve reads no Hadoop configuration. Give 'uri', 'warehouse' and the store's properties here");
      }
      if (key == "base-namespace") Refuse(key, "'base-namespace' is not supported. Write the whole name, as a.b.table");
      const bool is_mistyped = (key.starts_with("catalog") && key != "catalog-type" && key != "catalog-impl") ||
                               (key.starts_with("default") && key != "default-database");
      if (is_mistyped || !kCatalogKeyWords.contains(' ' + key.substr(0, key.find_first_of(".-")) + ' ')) {
        Refuse(key, Format("a catalog has no option {}", Quote(key)));
      }
    }
  }

  // Calve has no pool of clients to size, never serves a stale table, and picks a store by its scheme.
  void TakeJvmOptions() {
    GetInteger(left_, "clients", 0);
    GetInteger(left_, "cache.expiration-interval-ms", 0);
    GetBoolean(left_, "cache-enabled", true);
    if (GetInteger(left_, "property-version", 1) != 1) Refuse("property-version", "'property-version' must be 1");
    if (const std::string io = Take("io-impl"); !io.empty() && !io.starts_with("org.apache.iceberg.")) {
      Refuse("io-impl", "Calve cannot load a Java class. Leave out 'io-impl'");
    }
    for (const char* key : {"clients", "cache.expiration-interval-ms", "cache-enabled", "property-version"}) Take(key);
  }

  std::string TakeKind() {
    std::string type = ToLower(Take("catalog-type"));
    const std::string java_class = Take("catalog-impl");
    if (!type.empty() && !java_class.empty()) Refuse("catalog-impl", "give 'catalog-type' or 'catalog-impl', not both");
    if (java_class.empty()) {
      if (type.empty() || IsCatalogType(type)) return type;
      Refuse("catalog-type", "'catalog-type' must be hadoop, hive, rest, jdbc, glue or nessie");
    }
    const auto* kind = std::ranges::find(kJavaCatalogs, java_class, &JavaCatalog::java_class);
    if (kind == kJavaCatalogs.end()) Refuse("catalog-impl", "Calve cannot load a Java class. Give 'catalog-type'");
    return std::string(kind->type);
  }

  CatalogConfig Embedded() {
    if (!left_.contains("warehouse")) Refuse("type", "the embedded catalog needs a 'warehouse'");
    CatalogConfig config = ResolveCatalog({.warehouse = Take("warehouse")});
    config.properties.merge(left_);
    return config;
  }

  const Statement& statement_;
  const OptionList& options_;
  Properties left_;
};

}  // namespace

CatalogConfig CatalogFromOptions(const Statement& statement, const std::string& name, const OptionList& options) {
  return CatalogOptionReader(statement, options).Read(name);
}

const OpenedCatalog& AddCatalog(Scope& scope, const std::string& name, CatalogConfig config) {
  OpenedCatalog opened{.catalog = OpenCatalog(config, scope.runtime)};
  const std::string space = GetString(config.properties, "default-database");
  if (!space.empty()) opened.default_space = Split(space, '.');
  opened.config = std::move(config);
  return scope.catalogs[name] = std::move(opened);
}

const OpenedCatalog& RequireCatalog(Scope& scope, const std::string& name) {
  if (scope.catalogs.contains(name)) return scope.CatalogNamed(name);
  return AddCatalog(scope, name, ResolveCatalog({.catalog = name, .config = scope.config_file}));
}

void OpenMentionedCatalogs(Scope& scope, const Statement& statement) {
  const SqlTokens tokens = TokensOf(statement);
  std::optional<std::vector<std::string>> configured;
  for (size_t i = 0; i < tokens.all().size(); ++i) {
    const SqlToken& token = tokens.Peek(i);
    if (!token.is_name() || scope.catalogs.contains(token.text) || i == 0 || tokens.Peek(i - 1).Is(".")) continue;
    const SqlToken& before = tokens.Peek(i - 1);
    const bool names_space = before.Is("USE") || before.Is("IN") || before.Is("DATABASE") || before.Is("NAMESPACE") ||
                             before.Is("SCHEMA") || before.Is("EXISTS") || tokens.Peek().Is("SHOW");
    if (!(names_space && !tokens.Peek(i + 1).Is("(")) && !(tokens.Peek(i + 1).Is(".") && tokens.Peek(i + 3).Is(".")))
      continue;
    if (!configured) configured = ConfiguredCatalogs(scope.config_file);
    const bool is_new_catalog = tokens.Peek(1).Is("CATALOG");
    if (!is_new_catalog && std::ranges::contains(*configured, token.text)) RequireCatalog(scope, token.text);
  }
}

}  // namespace calve
