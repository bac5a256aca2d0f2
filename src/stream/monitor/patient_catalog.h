#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/runtime.h"
#include "catalog/catalog.h"
#include "stream/monitor/ingest_monitor.h"

namespace calve {

// The catalog as a running ingest sees it. A call waits out an outage, so that no stage of the job has to, and the
// monitor and the log tell of it. It gives up soon after the monitor is told to stop or, unless the job follows its
// source, after 30 minutes. A commit comes back sooner, as kUnavailable, for the commit loop to make it afresh.
class PatientCatalog final : public Catalog {
 public:
  PatientCatalog(std::shared_ptr<Catalog> catalog, Runtime runtime, IngestMonitor& monitor, bool follows)
      : catalog_(std::move(catalog)),
        runtime_(std::move(runtime)),
        monitor_(monitor),
        patience_(follows ? Milliseconds::max() : Milliseconds(1'800'000)) {}

  // For a catalog whose address may be wrong: an outage before its first answer is not waited out.
  void RequireFirstAnswer() { needs_first_answer_ = true; }

  // The table's newest version that has passed through here. It never waits for the catalog.
  std::optional<TableVersion> LastSeen(const std::string& table) const;

  std::string Describe() const override { return catalog_->Describe(); }
  bool HasBranches() const override { return catalog_->HasBranches(); }
  std::vector<Namespace> ListNamespaces(const Namespace& parent) override;
  std::vector<TableName> ListTables(const Namespace& space) override;
  bool CreateNamespace(const Namespace& space) override;
  bool DropNamespace(const Namespace& space) override;
  std::optional<TableVersion> Load(const TableName& name, const TableVersion* known) override;
  TableSite SiteFor(const TableName& name) override;
  CommitResult Commit(const TableName& name, const CommitRequest& request, const TableVersion* known) override;
  bool DropTable(const TableName& name) override;
  void RenameTable(const TableName& from, const TableName& to) override;
  void RegisterTable(const TableName& name, const std::string& metadata_location) override;
  Properties NamespaceProperties(const Namespace& space) override;
  void UpdateNamespaceProperties(const Namespace& space, const Properties& set,
                                 const std::vector<std::string>& removed) override;
  bool CommitsManyTables() override;
  CommitResult CommitAll(const std::vector<TableCommit>& commits) override;
  std::vector<TableName> ListViews(const Namespace& space) override;
  std::optional<StoredView> LoadView(const TableName& name) override;
  void PutView(const TableName& name, const StoredView* base, const ViewVersion& version, const Schema& schema,
               const Properties& properties) override;
  bool DropView(const TableName& name) override;
  void RenameView(const TableName& from, const TableName& to) override;

 private:
  // A run of failures. Reads and writes each have their own, since a catalog may answer the one and not the other.
  struct Failures {
    std::optional<Milliseconds> first;
    Milliseconds last{};

    bool is_outage() const;
  };

  template <typename Call>
  auto Patiently(Failures& failures, Milliseconds patience, const Call& call);
  // Whether to give up.
  bool NoteFailure(Failures& failures, std::string_view cause);
  void NoteSuccess(Failures& failures);
  void Remember(const TableName& name, const TableVersion& version);

  std::shared_ptr<Catalog> catalog_;
  Runtime runtime_;
  IngestMonitor& monitor_;
  Milliseconds patience_;

  mutable std::mutex mutex_;
  bool needs_first_answer_ = false;
  Failures reads_;
  Failures writes_;
  std::optional<Milliseconds> stopped_at_;
  std::map<std::string, TableVersion> seen_;
};

}  // namespace calve
