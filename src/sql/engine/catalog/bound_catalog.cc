#include "sql/engine/catalog/bound_catalog.h"

#include <duckdb/main/attached_database.hpp>
#include <duckdb/storage/database_size.hpp>
#include <duckdb/storage/storage_extension.hpp>
#include <duckdb/transaction/transaction.hpp>
#include <duckdb/transaction/transaction_manager.hpp>
#include <map>
#include <mutex>

#include "sql/engine/catalog/namespace_entry.h"
#include "sql/engine/errors.h"
#include "sql/engine/names.h"

namespace calve {
namespace {

// One of DuckDB's transactions, which is one statement. It only owns the entries that the statement has looked up: what
// they show is fixed by the scope's own transaction.
class StatementEntries final : public duckdb::Transaction {
 public:
  using Transaction::Transaction;

  NamespaceEntry& Space(duckdb::Catalog& bound, Scope& scope, const std::string& catalog, const std::string& name) {
    const std::scoped_lock lock(mutex_);
    std::unique_ptr<NamespaceEntry>& entry = spaces_[name];
    if (!entry) entry = NamespaceEntry::Make(bound, scope, catalog, name);
    return *entry;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<NamespaceEntry>> spaces_;
};

class Statements final : public duckdb::TransactionManager {
 public:
  using TransactionManager::TransactionManager;

  duckdb::Transaction& StartTransaction(duckdb::ClientContext& context) override {
    auto statement = std::make_unique<StatementEntries>(*this, context);
    const std::scoped_lock lock(mutex_);
    return *open_.emplace_back(std::move(statement));
  }

  duckdb::ErrorData CommitTransaction(duckdb::ClientContext& /*context*/, duckdb::Transaction& transaction) override {
    RollbackTransaction(transaction);
    return {};
  }

  void RollbackTransaction(duckdb::Transaction& transaction) override {
    const std::scoped_lock lock(mutex_);
    std::erase_if(open_, [&](const auto& statement) { return statement.get() == &transaction; });
  }

  void Checkpoint(duckdb::ClientContext& /*context*/, bool /*force*/) override {}

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<StatementEntries>> open_;
};

class BoundCatalog final : public duckdb::Catalog {
 public:
  BoundCatalog(duckdb::AttachedDatabase& database, Scope& scope, std::string name)
      : duckdb::Catalog(database), scope_(&scope), name_(std::move(name)) {}

  // Any name will do, as it may also be that of a table whose metadata table is wanted.
  duckdb::optional_ptr<duckdb::SchemaCatalogEntry> LookupSchema(duckdb::CatalogTransaction transaction,
                                                                const duckdb::EntryLookupInfo& lookup,
                                                                duckdb::OnEntryNotFound /*if_not_found*/) override {
    return Space(transaction.GetContext(), lookup.GetEntryName());
  }

  void ScanSchemas(duckdb::ClientContext& context, std::function<void(duckdb::SchemaCatalogEntry&)> visit) override {
    for (const Namespace& space : InsideEngine([&] { return AllNamespaces(); })) {
      visit(Space(context, NamespaceToString(space)));
    }
  }

  duckdb::CatalogLookupBehavior CatalogTypeLookupRule(duckdb::CatalogType type) const override {
    return IsRelation(type) ? duckdb::CatalogLookupBehavior::STANDARD : duckdb::CatalogLookupBehavior::NEVER_LOOKUP;
  }

  bool CheckAmbiguousCatalogOrSchema(duckdb::ClientContext& /*context*/, const std::string& /*name*/) override {
    return false;
  }
  bool SupportsTimeTravel() const override { return true; }
  void Initialize(bool /*load_builtin*/) override {}
  std::string GetCatalogType() override { return kCatalogType; }
  duckdb::DatabaseSize GetDatabaseSize(duckdb::ClientContext& /*context*/) override { return {}; }
  bool InMemory() override { return false; }
  std::string GetDBPath() override { return ""; }

  // NOLINTBEGIN(readability-named-parameter)
  // clang-format off
  using Context = duckdb::ClientContext;
  using Planner = duckdb::PhysicalPlanGenerator;
  using Plan = duckdb::PhysicalOperator;
  duckdb::optional_ptr<duckdb::CatalogEntry> CreateSchema(duckdb::CatalogTransaction, duckdb::CreateSchemaInfo&) override { RefuseChange(); }
  Plan& PlanCreateTableAs(Context&, Planner&, duckdb::LogicalCreateTable&, Plan&) override { RefuseChange(); }
  Plan& PlanInsert(Context&, Planner&, duckdb::LogicalInsert&, duckdb::optional_ptr<Plan>) override { RefuseChange(); }
  Plan& PlanDelete(Context&, Planner&, duckdb::LogicalDelete&, Plan&) override { RefuseChange(); }
  Plan& PlanDelete(Context&, Planner&, duckdb::LogicalDelete&) override { RefuseChange(); }
  Plan& PlanUpdate(Context&, Planner&, duckdb::LogicalUpdate&, Plan&) override { RefuseChange(); }
  Plan& PlanUpdate(Context&, Planner&, duckdb::LogicalUpdate&) override { RefuseChange(); }
  void DropSchema(Context&, duckdb::DropInfo&) override { RefuseChange(); }
  // clang-format on
  // NOLINTEND(readability-named-parameter)

 private:
  NamespaceEntry& Space(duckdb::ClientContext& context, const std::string& name) {
    return duckdb::Transaction::Get(context, *this).Cast<StatementEntries>().Space(*this, *scope_, name_, name);
  }

  std::vector<Namespace> AllNamespaces() const {
    calve::Catalog& catalog = *scope_->CatalogNamed(name_).catalog;
    std::vector<Namespace> all = catalog.ListNamespaces({});
    for (size_t next = 0; next < all.size(); ++next) {
      for (Namespace& inner : catalog.ListNamespaces(all[next])) {
        // A server without nested namespaces may answer with the top ones again.
        if (inner.size() > all[next].size()) all.push_back(std::move(inner));
      }
    }
    return all;
  }

  Scope* scope_;
  std::string name_;
};

struct CatalogTypeInfo final : duckdb::StorageExtensionInfo {
  Scope* scope = nullptr;
};

duckdb::unique_ptr<duckdb::Catalog> AttachCatalog(duckdb::optional_ptr<duckdb::StorageExtensionInfo> info,
                                                  duckdb::ClientContext& /*context*/,
                                                  duckdb::AttachedDatabase& database, const std::string& name,
                                                  duckdb::AttachInfo& /*statement*/,
                                                  duckdb::AttachOptions& /*options*/) {
  Scope& scope = *static_cast<CatalogTypeInfo&>(*info).scope;
  for (const auto& [catalog, opened] : scope.catalogs) {
    if (AttachedName(scope, catalog) == name) return duckdb::make_uniq<BoundCatalog>(database, scope, catalog);
  }
  throw duckdb::BinderException("there is no catalog %s", name);
}

}  // namespace

void RegisterCatalogType(duckdb::DBConfig& config, Scope& scope) {
  auto info = duckdb::make_shared_ptr<CatalogTypeInfo>();
  info->scope = &scope;
  auto extension = duckdb::make_shared_ptr<duckdb::StorageExtension>();
  extension->storage_info = std::move(info);
  extension->attach = AttachCatalog;
  extension->create_transaction_manager =
      [](duckdb::optional_ptr<duckdb::StorageExtensionInfo> /*info*/, duckdb::AttachedDatabase& database,
         duckdb::Catalog& /*catalog*/) -> duckdb::unique_ptr<duckdb::TransactionManager> {
    return duckdb::make_uniq<Statements>(database);
  };
  duckdb::StorageExtension::Register(config, kCatalogType, std::move(extension));
}

}  // namespace calve
