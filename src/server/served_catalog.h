#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "catalog/config.h"
#include "server/guards/admission.h"
#include "spec/foreign_updates.h"

namespace calve {

class FileCatalog;

// A commit to one table, as a client asks for it.
struct ClientCommit {
  TableName name;
  CommitRequest request;
  std::vector<ForeignUpdate> foreign;
  bool may_place_anywhere = false;
};

// The catalog that a server serves, kept within the warehouse. The storage of each table that it hands out reaches only
// that table's area, so purging, upkeep and previews cannot be led astray by what the table's files say.
class ServedCatalog final : public Catalog {
 public:
  // `other_roots` count as part of the warehouse. Unless it `parts_namespaces`, every table's area is all of it.
  ServedCatalog(const CatalogConfig& config, std::vector<std::string> other_roots, bool parts_namespaces,
                const Runtime& runtime);

  // Where a table or view may have files: in the folder of its namespace, and around its metadata file, if it has one
  // yet. That rests only on what the catalog records, since a client may be able to write over a table's metadata.
  Area AreaOf(const Namespace& space, const std::string& metadata_location);
  Admission AdmissionFor(const Namespace& space, const std::string& metadata_location, bool may_place_anywhere);

  // As Load(), without storage.
  std::optional<TableVersion> Current(const TableName& name);

  // Commits to one table, or atomically to several. A rejection means that the request does not fit the present
  // version: a race that is lost to another process is run again. A missing table or a stray location is a refusal.
  CommitResult Apply(std::span<const ClientCommit> commits);

  // A metadata file that a client names, read within `area`.
  std::string ReadMetadataFile(const std::string& location, Area area) const;

  // Null for a back end that makes its tables' metadata itself.
  FileCatalog* files() const { return files_; }
  bool HasViews() const;

  // Held while a name's table or view changes, so that the server's own clients do not race.
  std::mutex& TurnOf(const TableName& name) { return turns_.at(TurnNumber(name)); }

  std::optional<TableVersion> Load(const TableName& name, const TableVersion* known) override;
  CommitResult Commit(const TableName& name, const CommitRequest& request, const TableVersion* known) override;
  TableSite SiteFor(const TableName& name) override;
  bool DropTable(const TableName& name) override;
  void RenameTable(const TableName& from, const TableName& to) override;
  std::optional<StoredView> LoadView(const TableName& name) override;

  // The rest is the back end's.
  std::string Describe() const override { return inner_->Describe(); }
  std::vector<Namespace> ListNamespaces(const Namespace& parent) override { return inner_->ListNamespaces(parent); }
  std::vector<TableName> ListTables(const Namespace& space) override { return inner_->ListTables(space); }
  std::vector<TableName> ListViews(const Namespace& space) override { return inner_->ListViews(space); }
  bool CreateNamespace(const Namespace& space) override { return inner_->CreateNamespace(space); }
  bool DropNamespace(const Namespace& space) override { return inner_->DropNamespace(space); }
  Properties NamespaceProperties(const Namespace& space) override { return inner_->NamespaceProperties(space); }
  void UpdateNamespaceProperties(const Namespace& space, const Properties& set,
                                 const std::vector<std::string>& removed) override {
    inner_->UpdateNamespaceProperties(space, set, removed);
  }
  void RegisterTable(const TableName& name, const std::string& metadata_location) override {
    inner_->RegisterTable(name, metadata_location);
  }
  void PutView(const TableName& name, const StoredView* base, const ViewVersion& version, const Schema& schema,
               const Properties& properties) override {
    inner_->PutView(name, base, version, schema, properties);
  }
  bool DropView(const TableName& name) override { return inner_->DropView(name); }
  void RenameView(const TableName& from, const TableName& to) override { inner_->RenameView(from, to); }
  bool HasBranches() const override { return inner_->HasBranches(); }
  bool CommitsManyTables() override { return inner_->CommitsManyTables(); }

 private:
  static constexpr size_t kTurns = 64;

  // One table's part in one try at a commit.
  struct Part {
    const ClientCommit* commit = nullptr;
    CommitRequest request;  // The commit's, fitted to `base`.
    std::optional<TableVersion> base;
    Admission admission;
  };

  static size_t TurnNumber(const TableName& name);

  std::optional<TableVersion> Fetch(const TableName& name);  // With the back end's storage.
  void Remember(const TableName& name, std::optional<TableVersion> version);
  TableVersion Confined(const TableName& name, TableVersion version);
  std::string FolderOf(const Namespace& space);
  Part Prepare(const ClientCommit& commit);
  CommitResult Swap(std::span<const Part> parts);
  CommitResult ApplyInTurn(std::span<const ClientCommit> commits);

  std::shared_ptr<const Warehouse> warehouse_;
  bool parts_namespaces_;
  std::shared_ptr<Storage> storage_;
  std::shared_ptr<Catalog> inner_;
  FileCatalog* files_;
  std::array<std::mutex, kTurns> turns_;

  // The versions last seen of some tables. They only save parsing: the back end is always asked which is current.
  std::mutex mutex_;
  std::map<TableName, TableVersion> seen_;
};

}  // namespace calve
