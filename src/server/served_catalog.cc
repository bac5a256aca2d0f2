#include "server/served_catalog.h"

#include <utility>

#include "catalog/config.h"
#include "catalog/file_catalog.h"
#include "catalog/metadata_files.h"
#include "server/guards/confined_storage.h"
#include "server/refusal.h"
#include "storage/open_storage.h"

namespace calve {
namespace {

constexpr size_t kMostVersionsSeen = 256;

std::shared_ptr<const Warehouse> WarehouseOf(const CatalogConfig& config, std::vector<std::string> roots) {
  const std::string given = GetString(config.properties, "warehouse");
  // To a REST catalog, it may be a name and not a place.
  const bool is_rest = ToLower(GetString(config.properties, "type")) == "rest" ||
                       (!config.properties.contains("type") && GetString(config.properties, "uri").starts_with("http"));
  if (!given.empty() && (!is_rest || given.starts_with('/') || given.contains(":/"))) roots.push_back(given);
  if (roots.empty()) {
    Fail(ErrorKind::kUsage,
         "the catalog {} has no `warehouse` folder to keep clients in. Say where its tables lie with --allow-location",
         Quote(config.name));
  }
  return std::make_shared<const Warehouse>(roots);
}

// Stored metadata that cannot be read is not the fault of the request.
template <typename Read>
auto ReadStored(const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    throw Error(ErrorKind::kIo, error.what());
  }
}

}  // namespace

ServedCatalog::ServedCatalog(const CatalogConfig& config, std::vector<std::string> other_roots, bool parts_namespaces,
                             const Runtime& runtime)
    : warehouse_(WarehouseOf(config, std::move(other_roots))),
      parts_namespaces_(parts_namespaces),
      storage_(OpenStorage({.properties = config.properties}, runtime)),
      inner_(OpenCatalogOn(ConfineCatalogStorage(storage_, warehouse_), config, runtime)),
      files_(dynamic_cast<FileCatalog*>(inner_.get())) {}

// Each back end has its own way to place a table, so it is asked. Empty if it has no place for one.
std::string ServedCatalog::FolderOf(const Namespace& space) {
  try {
    return std::string(ParentOf(inner_->SiteFor({.space = space, .name = "calve_any_new_table"}).location));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUsage && error.kind() != ErrorKind::kNotFound) throw;
    return {};
  }
}

Area ServedCatalog::AreaOf(const Namespace& space, const std::string& metadata_location) {
  if (!parts_namespaces_) return Area::Whole(warehouse_);
  Area area = Area::Empty(warehouse_);
  const std::string shared = FolderOf(space);
  area.Add(shared);
  if (metadata_location.empty()) return area;
  const std::string_view folder = ParentOf(metadata_location);
  area.Add(folder);
  // A namespace that is called "metadata" must not pass for a part of a table that is its parent.
  Area home = Area::Empty(warehouse_);
  home.Add(ParentOf(folder));
  if (FileNameOf(folder) == kMetadataFolder && !home.HasFolder(shared)) area.Add(ParentOf(folder));
  return area;
}

Admission ServedCatalog::AdmissionFor(const Namespace& space, const std::string& metadata_location,
                                      bool may_place_anywhere) {
  return {AreaOf(space, metadata_location), Area::Whole(warehouse_), may_place_anywhere};
}

std::string ServedCatalog::ReadMetadataFile(const std::string& location, Area area) const {
  return ConfineStorage(storage_, std::move(area))->ReadFile({.location = location});
}

bool ServedCatalog::HasViews() const { return files_ == nullptr || files_->HoldsViews(); }

size_t ServedCatalog::TurnNumber(const TableName& name) { return std::hash<std::string>()(ToString(name)) % kTurns; }

std::optional<TableVersion> ServedCatalog::Fetch(const TableName& name) {
  std::optional<TableVersion> known;
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = seen_.find(name); found != seen_.end()) known = found->second;
  }
  std::optional<TableVersion> table = ReadStored([&] { return inner_->Load(name, known ? &*known : nullptr); });
  if (!table || !known || table->metadata != known->metadata) Remember(name, table);
  return table;
}

void ServedCatalog::Remember(const TableName& name, std::optional<TableVersion> version) {
  const std::scoped_lock lock(mutex_);
  seen_.erase(name);
  if (!version) return;
  if (seen_.size() >= kMostVersionsSeen) seen_.clear();
  seen_.emplace(name, *std::move(version));
}

TableVersion ServedCatalog::Confined(const TableName& name, TableVersion version) {
  version.storage = ConfineStorage(std::move(version.storage), AreaOf(name.space, version.metadata_location));
  return version;
}

std::optional<TableVersion> ServedCatalog::Current(const TableName& name) {
  std::optional<TableVersion> table = Fetch(name);
  if (table) table->storage = nullptr;
  return table;
}

std::optional<TableVersion> ServedCatalog::Load(const TableName& name, const TableVersion* /*known*/) {
  return Fetch(name).transform([&](const TableVersion& table) { return Confined(name, table); });
}

TableSite ServedCatalog::SiteFor(const TableName& name) {
  TableSite site = inner_->SiteFor(name);
  site.storage = ConfineStorage(std::move(site.storage), AreaOf(name.space, ""));
  return site;
}

bool ServedCatalog::DropTable(const TableName& name) {
  Remember(name, std::nullopt);
  return inner_->DropTable(name);
}

void ServedCatalog::RenameTable(const TableName& from, const TableName& to) {
  Remember(from, std::nullopt);
  inner_->RenameTable(from, to);
}

std::optional<StoredView> ServedCatalog::LoadView(const TableName& name) {
  return ReadStored([&] { return inner_->LoadView(name); });
}

}  // namespace calve
