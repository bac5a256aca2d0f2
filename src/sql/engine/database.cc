#include "sql/engine/database.h"

#include <duckdb/common/http_util.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/parser/statement/list.hpp>

#include "base/text.h"
#include "sql/engine/catalog/bound_catalog.h"
#include "sql/engine/convert/decimal_to_real.h"
#include "sql/engine/convert/zoned_nanos.h"
#include "sql/engine/optimizer_guards.h"
#include "sql/engine/size_function.h"
#include "sql/engine/spill_encryption.h"
#include "sql/scan/source_scan.h"
#include "sql/scan/table_scan.h"
#include "storage/temporary_folder.h"

namespace calve {
namespace {

constexpr const char* kNoExtensions = "Calve loads no DuckDB extensions, and downloads nothing";

class NoNetwork final : public duckdb::HTTPUtil {
 public:
  duckdb::unique_ptr<duckdb::HTTPResponse> SendRequest(duckdb::BaseRequest& /*request*/,
                                                       duckdb::unique_ptr<duckdb::HTTPClient>& /*client*/) override {
    throw duckdb::PermissionException(kNoExtensions);
  }
};

std::optional<std::string> RefusalToSet(const std::string& name) {
  if (name.contains("extension")) return kNoExtensions;
  if (name == "schema" || name == "search_path") return "choose the current database with USE";
  if (name == "errors_as_json" || name == "disabled_optimizers" || name == "calendar") {
    return Format("Calve sets {} itself", name);
  }
  return std::nullopt;
}

}  // namespace

std::unique_ptr<duckdb::DuckDB> OpenDatabase(Scope& scope) {
  duckdb::DBConfig config;
  config.options.maximum_memory = scope.memory_limit;
  config.options.maximum_threads = scope.runtime.executor->concurrency();
  // DuckDB makes this folder when it first spills, and removes it at the end.
  config.options.temporary_directory =
      Format("{}/calve-sql-{}", TemporaryFolder(scope.spill_folder), scope.runtime.random->Uuid());
  for (const char* name : {"autoload_known_extensions", "autoinstall_known_extensions", "allow_community_extensions",
                           "allow_persistent_secrets"}) {
    config.SetOptionByName(name, duckdb::Value::BOOLEAN(false));
  }
  // Otherwise an unknown name makes DuckDB list every namespace of every catalog, for a suggestion.
  config.SetOptionByName("catalog_error_max_schemas", duckdb::Value::UBIGINT(0));
  auto database = std::make_unique<duckdb::DuckDB>(nullptr, &config);

  duckdb::DBConfig& running = duckdb::DBConfig::GetConfig(*database->instance);
  running.SetHTTPUtil(duckdb::make_shared_ptr<NoNetwork>());
  EncryptSpills(*database->instance);
  RegisterCatalogType(running, scope);
  GuardOptimizer(running);
  duckdb::ExtensionLoader loader(*database->instance, "calve");
  RegisterZonedNanos(loader);
  loader.RegisterFunction(SizeFunction());
  RegisterDecimalToReal(loader);
  loader.RegisterFunction(TableScanFunction());
  loader.RegisterFunction(SourceScanFunction());
  return database;
}

std::optional<std::string> RefusalOf(const duckdb::SQLStatement& statement) {
  using enum duckdb::StatementType;
  switch (statement.type) {
    case LOAD_STATEMENT:
    case UPDATE_EXTENSIONS_STATEMENT:
      return kNoExtensions;
    case ATTACH_STATEMENT:
    case DETACH_STATEMENT:
      return "add a catalog with CREATE CATALOG, and remove one with DROP CATALOG";
    case TRANSACTION_STATEMENT:
      return "write BEGIN, COMMIT or ROLLBACK as a statement of its own";
    case SET_STATEMENT:
      return RefusalToSet(ToLower(statement.Cast<duckdb::SetStatement>().name));
    case EXPLAIN_STATEMENT:
      return RefusalOf(*statement.Cast<duckdb::ExplainStatement>().stmt);
    default:
      return std::nullopt;
  }
}

}  // namespace calve
