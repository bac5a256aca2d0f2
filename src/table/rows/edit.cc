#include "table/rows/edit.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.h"
#include "table/commit/snapshot_builder.h"

namespace calve {
namespace {

class Replanner {
 public:
  Replanner(PlanEdit plan, const RowChangeOptions& options)
      : plan_(std::move(plan)), branch_(options.target.branch), counts_(options.counts) {}

  void Stage(Attempt& attempt) {
    if (attempt.metadata().schemas.empty()) Fail(ErrorKind::kNotFound, "there is no table {}", attempt.table().Label());
    const Table table = attempt.Preview();
    const TableMetadata& metadata = table.metadata();
    const Snapshot* head = HeadToWrite(metadata, branch_);
    if (edit_ && Reaches(*edit_, metadata, head) && TryToApply(*edit_, attempt)) return;
    edit_.reset();
    format_version_ = metadata.format_version;
    manifest_list_ = head != nullptr ? head->manifest_list : "";
    // A snapshot of this same transaction is made anew on each attempt, and the next commit gives rows their first ids.
    head_lasts_ = head != nullptr && attempt.table().exists() &&
                  attempt.table().metadata().FindSnapshot(head->id) != nullptr &&
                  (format_version_ < 3 || head->first_row_id);
    Apply(edit_.emplace(plan_(table, head)), attempt);
  }

 private:
  bool Reaches(const Edit& edit, const TableMetadata& table, const Snapshot* head) const {
    if (!edit.change || table.format_version != format_version_) return false;
    if (edit.reach == Edit::Reach::kAnySnapshot) return true;
    if (edit.reach == Edit::Reach::kLaterSnapshots && head_lasts_) return true;
    return head != nullptr && !manifest_list_.empty() && head->manifest_list == manifest_list_;
  }

  // A conflict leaves the attempt as it was.
  bool TryToApply(const Edit& edit, Attempt& attempt) const {
    Attempt trial = attempt;
    try {
      Apply(edit, trial);
    } catch (const Error& error) {
      trial.storage().DeleteQuietly(std::span(trial.scratch()).subspan(attempt.scratch().size()));
      if (error.kind() != ErrorKind::kConflict) throw;
      return false;
    }
    attempt = std::move(trial);
    return true;
  }

  void Apply(const Edit& edit, Attempt& attempt) const {
    if (counts_ != nullptr) *counts_ = edit.counts;
    if (!edit.change) return;
    edit.change(attempt);
    for (const auto& files : edit.written) attempt.Refer(files);
  }

  PlanEdit plan_;
  std::string branch_;
  RowCounts* counts_;

  std::optional<Edit> edit_;
  int format_version_ = 0;
  std::string manifest_list_;
  bool head_lasts_ = false;
};

}  // namespace

Change Replanning(PlanEdit plan, const RowChangeOptions& options) {
  return [replanner = std::make_shared<Replanner>(std::move(plan), options)](Attempt& attempt) {
    replanner->Stage(attempt);
  };
}

void CheckIsTableSchema(const Schema& schema, const TableMetadata& table) {
  if (std::ranges::any_of(table.schemas, [&](const auto& known) { return known->fields == schema.fields; })) return;
  Fail(ErrorKind::kUsage, "the rows do not have the table's columns, which are {}",
       ToString(StructType(table.schema().fields)));
}

}  // namespace calve
