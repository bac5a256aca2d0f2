#pragma once

#include <deque>
#include <functional>

#include "catalog/forwarding_catalog.h"

namespace calve {

// Hands each commit to the next step of a script, and once that has run out, to the real catalog.
class ScriptedCatalog final : public ForwardingCatalog {
 public:
  using Send = std::function<CommitResult()>;
  using Step = std::function<CommitResult(const Send&)>;

  using ForwardingCatalog::ForwardingCatalog;

  void Script(std::deque<Step> steps) { steps_ = std::move(steps); }
  bool is_done() const { return steps_.empty(); }

  CommitResult Commit(const TableName& name, const CommitRequest& request, const TableVersion* /*known*/) override {
    const Send send = [catalog = real(), name, request] { return catalog->Commit(name, request, nullptr); };
    if (steps_.empty()) return send();
    const Step step = std::move(steps_.front());
    steps_.pop_front();
    return step(send);
  }

 private:
  std::deque<Step> steps_;
};

}  // namespace calve
