#pragma once

#include <duckdb.hpp>
#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "sql/scope.h"

namespace calve {

[[noreturn]] void RefuseChange();

inline bool IsRelation(duckdb::CatalogType type) {
  return type == duckdb::CatalogType::TABLE_ENTRY || type == duckdb::CatalogType::VIEW_ENTRY;
}

// What stands before a table's own name, as one statement sees it. It owns the entries that it has given out.
class NamespaceEntry final : public duckdb::SchemaCatalogEntry {
 public:
  static std::unique_ptr<NamespaceEntry> Make(duckdb::Catalog& bound, Scope& scope, std::string catalog,
                                              const std::string& name);

  NamespaceEntry(duckdb::Catalog& bound, duckdb::CreateSchemaInfo& info, Scope& scope, std::string catalog_name);

  using Entry = duckdb::optional_ptr<duckdb::CatalogEntry>;
  using Visit = std::function<void(duckdb::CatalogEntry&)>;
  using Transaction = duckdb::CatalogTransaction;

  Entry LookupEntry(Transaction transaction, const duckdb::EntryLookupInfo& lookup) override;
  void Scan(duckdb::ClientContext& context, duckdb::CatalogType wanted, const Visit& visit) override;

  // NOLINTBEGIN(readability-named-parameter)
  // clang-format off
  duckdb::SimilarCatalogEntry GetSimilarEntry(Transaction, const duckdb::EntryLookupInfo&) override { return {}; }
  void Scan(duckdb::CatalogType, const Visit&) override { RefuseChange(); }
  Entry CreateIndex(Transaction, duckdb::CreateIndexInfo&, duckdb::TableCatalogEntry&) override { RefuseChange(); }
  Entry CreateFunction(Transaction, duckdb::CreateFunctionInfo&) override { RefuseChange(); }
  Entry CreateTable(Transaction, duckdb::BoundCreateTableInfo&) override { RefuseChange(); }
  Entry CreateView(Transaction, duckdb::CreateViewInfo&) override { RefuseChange(); }
  Entry CreateSequence(Transaction, duckdb::CreateSequenceInfo&) override { RefuseChange(); }
  Entry CreateTableFunction(Transaction, duckdb::CreateTableFunctionInfo&) override { RefuseChange(); }
  Entry CreateCopyFunction(Transaction, duckdb::CreateCopyFunctionInfo&) override { RefuseChange(); }
  Entry CreatePragmaFunction(Transaction, duckdb::CreatePragmaFunctionInfo&) override { RefuseChange(); }
  Entry CreateCollation(Transaction, duckdb::CreateCollationInfo&) override { RefuseChange(); }
  Entry CreateType(Transaction, duckdb::CreateTypeInfo&) override { RefuseChange(); }
  void DropEntry(duckdb::ClientContext&, duckdb::DropInfo&) override { RefuseChange(); }
  void Alter(Transaction, duckdb::AlterInfo&) override { RefuseChange(); }
  // clang-format on
  // NOLINTEND(readability-named-parameter)

 private:
  std::unique_ptr<duckdb::CatalogEntry> Load(duckdb::ClientContext& context, const duckdb::EntryLookupInfo& lookup);

  Scope* scope_;
  std::string catalog_name_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::unique_ptr<duckdb::CatalogEntry>> entries_;  // By name and AT.
};

}  // namespace calve
