#include "sql/engine/catalog/namespace_entry.h"

#include <duckdb/parser/parsed_data/create_schema_info.hpp>
#include <duckdb/planner/tableref/bound_at_clause.hpp>

#include "sql/engine/catalog/lookup.h"
#include "sql/engine/catalog/table_entry.h"
#include "sql/engine/catalog/view_entry.h"
#include "sql/engine/errors.h"

namespace calve {
namespace {

int64_t MillisOf(duckdb::ClientContext& context, const duckdb::Value& moment) {
  if (moment.type().IsIntegral()) return moment.GetValue<int64_t>();
  const auto micros = moment.CastAs(context, duckdb::LogicalTypeId::TIMESTAMP_TZ).GetValueUnsafe<int64_t>();
  return (micros / 1000) - (micros % 1000 < 0 ? 1 : 0);
}

SnapshotChoice ChoiceOf(duckdb::ClientContext& context, const duckdb::BoundAtClause& at, const Table& table) {
  const duckdb::Value& value = at.GetValue();
  if (value.IsNull()) Fail(ErrorKind::kUsage, "{} cannot be read as of NULL", table.Label());
  if (ToLower(at.Unit()) == "timestamp") return {.as_of_ms = MillisOf(context, value)};
  const std::string version = value.ToString();
  const bool is_ref = !value.type().IsIntegral() && table.metadata().refs.contains(version);
  if (const std::optional<int64_t> id = ParseInteger(version); id && !is_ref) return {.snapshot_id = id};
  return {.ref = version};
}

}  // namespace

void RefuseChange() {
  ThrowIntoEngine(
      Error(ErrorKind::kUsage,
            "an Iceberg catalog cannot be changed by this form of statement. What is only for this session, "
            "such as a macro, needs the word TEMPORARY"));
}

std::unique_ptr<NamespaceEntry> NamespaceEntry::Make(duckdb::Catalog& bound, Scope& scope, std::string catalog,
                                                     const std::string& name) {
  duckdb::CreateSchemaInfo info;
  info.schema = name;
  return std::make_unique<NamespaceEntry>(bound, info, scope, std::move(catalog));
}

NamespaceEntry::NamespaceEntry(duckdb::Catalog& bound, duckdb::CreateSchemaInfo& info, Scope& scope,
                               std::string catalog_name)
    : SchemaCatalogEntry(bound, info), scope_(&scope), catalog_name_(std::move(catalog_name)) {}

NamespaceEntry::Entry NamespaceEntry::LookupEntry(Transaction transaction, const duckdb::EntryLookupInfo& lookup) {
  if (!IsRelation(lookup.GetCatalogType())) return nullptr;
  const auto at = lookup.GetAtClause();
  const std::pair key(lookup.GetEntryName(), at ? at->Unit() + at->GetValue().ToSQLString() : "");
  const std::scoped_lock lock(mutex_);
  if (!entries_.contains(key)) {
    const duckdb::optional_idx place = lookup.GetErrorContext().query_location;
    entries_[key] = InsideEngine([&] { return Load(transaction.GetContext(), lookup); }, place);
  }
  return entries_[key].get();
}

std::unique_ptr<duckdb::CatalogEntry> NamespaceEntry::Load(duckdb::ClientContext& context,
                                                           const duckdb::EntryLookupInfo& lookup) {
  const std::string& wanted = lookup.GetEntryName();
  Relation relation = FindRelation(*scope_, {catalog_name_, {ParseNamespace(name), wanted}});
  const auto at = lookup.GetAtClause();
  if (auto* view = std::get_if<FoundView>(&relation)) {
    if (at) Fail(ErrorKind::kUsage, "{} is a view, and only a table has a history", ToString(view->name.table));
    return MakeViewEntry(*this, wanted, *scope_, std::move(*view), lookup.GetErrorContext().query_location);
  }
  auto* table = std::get_if<FoundTable>(&relation);
  if (table == nullptr) return nullptr;
  if (at && (table->at.ref || table->at.snapshot_id || table->at.as_of_ms)) {
    Fail(ErrorKind::kUsage, "{} chooses a snapshot already, so it takes no AS OF", Quote(wanted));
  }
  if (at) table->at = ChoiceOf(context, *at, table->table);
  return MakeTableEntry(*this, wanted, *table);
}

// As in DuckDB's own catalogs, views count as tables.
void NamespaceEntry::Scan(duckdb::ClientContext& context, duckdb::CatalogType wanted, const Visit& visit) {
  if (!IsRelation(wanted)) return;
  const std::vector<TableName> names = InsideEngine([&] {
    Catalog& source = *scope_->CatalogNamed(catalog_name_).catalog;
    std::vector<TableName> listed;
    if (wanted == duckdb::CatalogType::TABLE_ENTRY) listed = source.ListTables(ParseNamespace(name));
    listed.append_range(source.ListViews(ParseNamespace(name)));
    return listed;
  });
  for (const TableName& relation : names) {
    if (Entry entry = LookupEntry(GetCatalogTransaction(context), {wanted, relation.name})) visit(*entry);
  }
}

}  // namespace calve
