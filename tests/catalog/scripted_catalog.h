#pragma once

#include <deque>
#include <functional>

#include "catalog/catalog.h"

namespace calve {

// Hands each commit to the next step of a script, and once that has run out, to the real catalog.
class ScriptedCatalog final : public Catalog {
 public:
  using Send = std::function<CommitResult()>;
  using Step = std::function<CommitResult(const Send&)>;

  explicit ScriptedCatalog(std::shared_ptr<Catalog> real) : real_(std::move(real)) {}

  void Script(std::deque<Step> steps) { steps_ = std::move(steps); }
  bool is_done() const { return steps_.empty(); }

  CommitResult Commit(const TableName& name, const CommitRequest& request, const TableVersion* /*known*/) override {
    const Send send = [real = real_, name, request] { return real->Commit(name, request, nullptr); };
    if (steps_.empty()) return send();
    const Step step = std::move(steps_.front());
    steps_.pop_front();
    return step(send);
  }

  std::string Describe() const override { return real_->Describe(); }
  std::vector<Namespace> ListNamespaces(const Namespace& parent) override { return real_->ListNamespaces(parent); }
  std::vector<TableName> ListTables(const Namespace& space) override { return real_->ListTables(space); }
  bool CreateNamespace(const Namespace& space) override { return real_->CreateNamespace(space); }
  bool DropNamespace(const Namespace& space) override { return real_->DropNamespace(space); }
  std::optional<TableVersion> Load(const TableName& name, const TableVersion* known) override {
    return real_->Load(name, known);
  }
  TableSite SiteFor(const TableName& name) override { return real_->SiteFor(name); }
  bool DropTable(const TableName& name) override { return real_->DropTable(name); }
  void RenameTable(const TableName& from, const TableName& to) override { real_->RenameTable(from, to); }
  void RegisterTable(const TableName& name, const std::string& location) override {
    real_->RegisterTable(name, location);
  }

 private:
  std::shared_ptr<Catalog> real_;
  std::deque<Step> steps_;
};

}  // namespace calve
