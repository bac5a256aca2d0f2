#include "table/table.h"

#include <utility>

#include "base/error.h"
#include "storage/local_storage.h"
#include "table/commit/table_memory.h"
#include "table/portability.h"

namespace calve {

Table Table::Load(std::shared_ptr<Catalog> catalog, TableName name, Runtime runtime) {
  std::optional<TableVersion> version = catalog->Load(name, nullptr);
  if (!version) {
    Fail(ErrorKind::kNotFound, "there is no table {} in {}. `calve list` shows the tables", ToString(name),
         catalog->Describe());
  }
  Table table = ReadOnly(*std::move(version), std::move(runtime));
  table.catalog_ = std::move(catalog);
  table.name_ = std::move(name);
  return table;
}

Table Table::LoadOrPlan(std::shared_ptr<Catalog> catalog, TableName name, Runtime runtime) {
  Table table = Peek(std::move(catalog), std::move(name), std::move(runtime));
  if (table.exists()) return table;
  TableSite site;
  try {
    site = table.catalog_->SiteFor(table.name_);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    table.catalog_->CreateNamespace(table.name_.space);
    site = table.catalog_->SiteFor(table.name_);
  }
  table.planned_location_ = std::move(site.location);
  table.planned_uuid_ = std::move(site.uuid);
  table.version_.storage = std::move(site.storage);
  return table;
}

Table Table::Peek(std::shared_ptr<Catalog> catalog, TableName name, Runtime runtime) {
  Table table = ReadOnly({.storage = LocalStorage()}, std::move(runtime));
  table.catalog_ = std::move(catalog);
  table.name_ = std::move(name);
  table.Refresh();
  return table;
}

Table Table::ReadOnly(TableVersion version, Runtime runtime) {
  Table table;
  table.version_ = std::move(version);
  table.runtime_ = std::move(runtime);
  table.memory_ = std::make_shared<TableMemory>();
  return table;
}

Table Table::Sibling(TableName name) const {
  Assert(catalog_ != nullptr, "the table is in a catalog");
  return LoadOrPlan(catalog_, std::move(name), runtime_);
}

Table Table::PeekAtSibling(TableName name) const {
  Assert(catalog_ != nullptr, "the table is in a catalog");
  return Peek(catalog_, std::move(name), runtime_);
}

std::string Table::NewUuid() const { return planned_uuid_.empty() ? runtime_.random->Uuid() : planned_uuid_; }

const TableMetadata& Table::metadata() const {
  Assert(exists(), "the table exists");
  return *version_.metadata;
}

std::string Table::Label() const { return catalog_ ? ToString(name_) : version_.metadata_location; }

void Table::Refresh() {
  if (!catalog_) return;
  const TableVersion known = memory_->latest().value_or(version_);
  std::optional<TableVersion> current = catalog_->Load(name_, known.metadata ? &known : nullptr);
  if (exists() && !current) Fail(ErrorKind::kNotFound, "the table {} has been dropped or renamed", Label());
  if (exists() && !metadata().uuid.empty() && current->metadata->uuid != metadata().uuid) {
    Fail(ErrorKind::kNotFound, "the table {} has been replaced by another of the same name", Label());
  }
  if (!current) return;
  version_ = *std::move(current);
  memory_->RememberVersion(version_);
}

CommitResult Table::Swap(const CommitRequest& request) {
  if (!catalog_) Fail(ErrorKind::kUsage, "{} was opened by its path; name it in a catalog to change it", Label());
  if (!exists()) catalog_->CreateNamespace(name_.space);
  CommitResult result = catalog_->Commit(name_, request, exists() ? &version_ : nullptr);
  if (result.outcome == Outcome::kApplied) {
    WarnOfUnportableColumns(Label(), version_.metadata.get(), *result.table.metadata);
    version_ = result.table;
    memory_->RememberVersion(version_);
  }
  return result;
}

}  // namespace calve
