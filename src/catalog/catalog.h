#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/update.h"
#include "storage/storage.h"

namespace calve {

using Namespace = std::vector<std::string>;

struct TableName {
  Namespace space;
  std::string name;

  auto operator<=>(const TableName&) const = default;
};

// "a.b.table"; a part may stand in backticks or double quotes. A wrong form is a kUsage error.
TableName ParseTableName(std::string_view text);
Namespace ParseNamespace(std::string_view text);
std::string ToString(const TableName& name);
std::string NamespaceToString(const Namespace& space);

// A table at one moment, with the storage that reaches its files.
struct TableVersion {
  std::string metadata_location;
  std::shared_ptr<const TableMetadata> metadata;
  std::shared_ptr<Storage> storage;
};

// Where a table that does not exist yet will lie.
struct TableSite {
  std::string location;
  std::shared_ptr<Storage> storage;
  std::string uuid;  // If the catalog has chosen one.
};

struct CommitRequest {
  std::vector<Requirement> requirements;  // require::Absent makes this a creation.
  std::vector<Update> updates;
};

enum class Outcome : uint8_t {
  kApplied,
  kRejected,  // Certainly not applied: another writer came first. Refresh and try again.
  kUnknown,   // It may have been applied, or may be yet.
};

struct CommitResult {
  Outcome outcome = Outcome::kUnknown;
  TableVersion table;  // If applied.
  std::string reason;  // If not.
};

struct TableCommit {
  TableName name;
  CommitRequest request;
};

struct ViewMetadata;
struct ViewVersion;

// A view at one moment.
struct StoredView {
  std::string metadata_location;
  std::shared_ptr<const ViewMetadata> metadata;
};

// Maps names to tables and swaps a table from one version to the next. Thread-safe.
class Catalog {
 public:
  virtual ~Catalog() = default;

  // For people: its type and place, without secrets.
  virtual std::string Describe() const = 0;

  // Those directly in `parent`, sorted. Both fail with kNotFound if the namespace does not exist.
  virtual std::vector<Namespace> ListNamespaces(const Namespace& parent) = 0;
  virtual std::vector<TableName> ListTables(const Namespace& space) = 0;

  // False if it exists already.
  virtual bool CreateNamespace(const Namespace& space) = 0;

  // False if it does not exist; kConflict if it is not empty.
  virtual bool DropNamespace(const Namespace& space) = 0;

  // The current version; nothing if there is no such table. If `known` is still current, it is returned unread.
  virtual std::optional<TableVersion> Load(const TableName& name, const TableVersion* known) = 0;

  // Changes nothing in the catalog. A name that it cannot hold is a kUsage error. One that can place a table only in a
  // namespace that exists fails with kNotFound until then.
  virtual TableSite SiteFor(const TableName& name) = 0;

  // Applies all updates if all requirements hold, atomically. `known` only saves a read. A throw means that nothing was
  // applied and nothing will be: every doubt is Outcome::kUnknown.
  virtual CommitResult Commit(const TableName& name, const CommitRequest& request, const TableVersion* known) = 0;

  // Forgets the table and leaves its data. False if it does not exist.
  virtual bool DropTable(const TableName& name) = 0;

  virtual void RenameTable(const TableName& from, const TableName& to) = 0;
  virtual void RegisterTable(const TableName& name, const std::string& metadata_location) = 0;

  // Whether a table's files may also be those of its namesakes on other branches of the catalog.
  virtual bool HasBranches() const { return false; }

  // Not every back end has the rest. One that lacks it reads as empty, and refuses a change with kUsage.

  // Both fail with kNotFound if the namespace does not exist.
  virtual Properties NamespaceProperties(const Namespace& space);
  virtual void UpdateNamespaceProperties(const Namespace& space, const Properties& set,
                                         const std::vector<std::string>& removed);

  // As Commit(), for all of the tables or none. The result has no table: load them again.
  virtual bool CommitsManyTables() { return false; }
  virtual CommitResult CommitAll(const std::vector<TableCommit>& commits);

  virtual std::vector<TableName> ListViews(const Namespace& space);
  virtual std::optional<StoredView> LoadView(const TableName& name);

  // Makes `version` current, and adds `properties` to those of `base`. A null `base` creates the view: kAlreadyExists
  // if a table or a view has the name. kConflict if `base` has been dropped or replaced.
  virtual void PutView(const TableName& name, const StoredView* base, const ViewVersion& version, const Schema& schema,
                       const Properties& properties);

  // False if it does not exist.
  virtual bool DropView(const TableName& name);
  virtual void RenameView(const TableName& from, const TableName& to);
};

// The table at the path of a metadata file, or of a folder with metadata/ in it.
TableVersion LoadFromPath(const std::shared_ptr<Storage>& storage, const std::string& path);

}  // namespace calve
