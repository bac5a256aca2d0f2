#include "server/guards/confined_storage.h"

#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "storage/name_listing.h"

namespace calve {
namespace {

class ConfinedStorage final : public Storage, public NameListing {
 public:
  ConfinedStorage(std::shared_ptr<Storage> inner, Area area, bool serves_catalog)
      : inner_(std::move(inner)), area_(std::move(area)), serves_catalog_(serves_catalog) {}

  std::unique_ptr<InputFile> Open(const FileRef& file) override {
    CheckFile(file.location);
    return inner_->Open(file);
  }

  std::unique_ptr<OutputFile> Create(const std::string& location) override {
    CheckFile(location);
    return inner_->Create(location);
  }

  bool CreateIfAbsent(const std::string& location, std::string_view bytes) override {
    CheckFile(location);
    return inner_->CreateIfAbsent(location, bytes);
  }

  void Replace(const std::string& location, std::string_view bytes) override {
    CheckFile(location);
    inner_->Replace(location, bytes);
  }

  std::optional<FileInfo> Stat(const std::string& location) override {
    if (!MayHoldDatabase(location)) CheckFolder(location);
    return inner_->Stat(location);
  }

  std::vector<FileInfo> List(const std::string& folder) override {
    CheckFolder(folder);
    return WithoutLinks(inner_->List(folder));
  }

  std::vector<FileInfo> ListStartingWith(const std::string& folder, std::string_view start) override {
    CheckFolder(folder);
    return WithoutLinks(calve::ListStartingWith(*inner_, folder, start));
  }

  void Delete(std::span<const std::string> locations) override {
    std::vector<std::string> inside;
    std::vector<std::string_view> outside;
    for (const std::string& location : locations) {
      area_.HasFile(location) ? inside.push_back(location) : outside.push_back(location);
    }
    if (!outside.empty()) {
      Log(LogLevel::kWarning, Format("not deleting {} outside the table's folders, such as {}",
                                     Plural(std::ssize(outside), "file"), Quote(outside.front())));
    }
    inner_->Delete(inside);
  }

  void CreateFolder(const std::string& folder) override {
    if (!MayHoldDatabase(folder)) CheckFolder(folder);
    inner_->CreateFolder(folder);
  }

  void DeleteEmptyFolders(const std::string& folder) override {
    if (area_.HasFolder(folder)) inner_->DeleteEmptyFolders(folder);
  }

  std::string Canonical(const std::string& location) override { return inner_->Canonical(location); }
  std::shared_ptr<KeyService> key_service() override { return inner_->key_service(); }

 private:
  void CheckFile(const std::string& location) const { area_.RequireFile("the file", location); }

  void CheckFolder(const std::string& location) const {
    if (!serves_catalog_ || !area_.warehouse().Resolve(location)) area_.RequireFolder("the location", location);
  }

  bool MayHoldDatabase(const std::string& location) const {
    return serves_catalog_ && location.starts_with('/') && !area_.warehouse().Claims(location);
  }

  // So that whoever walks a tree is not refused half way.
  std::vector<FileInfo> WithoutLinks(std::vector<FileInfo> entries) const {
    std::erase_if(entries, [&](const FileInfo& entry) { return entry.is_folder && !area_.HasFolder(entry.location); });
    return entries;
  }

  std::shared_ptr<Storage> inner_;
  Area area_;
  bool serves_catalog_;
};

}  // namespace

std::shared_ptr<Storage> ConfineStorage(std::shared_ptr<Storage> inner, Area area) {
  return std::make_shared<ConfinedStorage>(std::move(inner), std::move(area), false);
}

std::shared_ptr<Storage> ConfineCatalogStorage(std::shared_ptr<Storage> inner,
                                               std::shared_ptr<const Warehouse> warehouse) {
  return std::make_shared<ConfinedStorage>(std::move(inner), Area::Whole(std::move(warehouse)), true);
}

}  // namespace calve
