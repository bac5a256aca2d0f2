#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "catalog/rest/session.h"

namespace calve {

// Loads, creates and commits to the tables of a REST catalog, each with the storage that the server's grants reach. The
// contracts are those of Catalog. Thread-safe.
class RestTables {
 public:
  RestTables(std::shared_ptr<RestSession> session, Runtime runtime);

  std::optional<TableVersion> Load(const TableName& name, const TableVersion* known);
  TableSite SiteFor(const TableName& name);
  CommitResult Commit(const TableName& name, const CommitRequest& request, const TableVersion* known);
  CommitResult CommitAll(const std::vector<TableCommit>& commits);

  // After a drop or a rename.
  void Forget(const TableName& name);

 private:
  // What the server last said of a name.
  struct Seen {
    TableVersion version;  // Without a metadata location while the table is only staged.
    std::string etag;
    std::string token;  // The table's own, for calls to the catalog.

    bool is_staged() const { return version.metadata && version.metadata_location.empty(); }
  };

  Seen Recall(const TableName& name);
  Seen Remember(const TableName& name, const ServiceReply& reply, std::shared_ptr<Storage> storage);
  std::shared_ptr<Storage> StorageFor(const TableName& name, const JsonView& result, const TableMetadata& table);
  bool MayBeRefusedRepeat(const ServiceReply& reply, const TableName& name, const CommitRequest& request);
  bool HasMoved(const TableName& name, const TableVersion& known);

  std::shared_ptr<RestSession> session_;
  Runtime runtime_;
  std::mutex mutex_;
  std::map<TableName, Seen> seen_;
  std::shared_ptr<Storage> plain_storage_;  // For the tables that come with no grant.
};

}  // namespace calve
