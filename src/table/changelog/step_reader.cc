#include "table/changelog/step_reader.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <span>
#include <utility>

#include "base/error.h"
#include "data/arrow_status.h"
#include "data/row_filter.h"
#include "spec/metadata_columns.h"

namespace calve {
namespace {

Schema WithRowId(Schema schema, bool is_wanted) {
  if (is_wanted) schema.fields.push_back(RowIdColumn());
  return schema;
}

bool HasEqualityDeletes(const std::optional<FileTask>& task) { return task && task->has_equality_deletes(); }

PositionSet LivePositionsOf(const TaskReader& reader, const FileTask& task) {
  PositionSet live;
  reader.Read(task, [&](const Batch& rows) {
    live.Add(std::span(rows->column_data(0)->GetValues<int64_t>(1), rows->num_rows()));
  });
  return live;
}

void DropBeforeImages(ChangeRows& changes) {
  std::vector<uint8_t> keep;
  keep.reserve(changes.types.size());
  for (const ChangeType type : changes.types) keep.push_back(type == ChangeType::kUpdateBefore ? 0 : 1);
  if (std::erase(changes.types, ChangeType::kUpdateBefore) > 0) changes.rows = KeepRows(changes.rows, keep);
}

}  // namespace

StepReader::Side::Side(const Table& table, const Schema& schema)
    : rows(table, schema), live_positions(table, {.fields = {PositionColumn()}}) {}

StepReader::StepReader(const Table& table, std::vector<ChangedFile> files, StepRequest request,
                       PositionDeletes& positions)
    : request_(std::move(request)),
      runtime_(table.runtime()),
      positions_(&positions),
      by_row_id_(request_.key.empty() && table.metadata().format_version >= 3),
      files_(std::move(files)),
      removed_(table, WithRowId(request_.schema, by_row_id_)),
      added_(table, WithRowId(request_.schema, by_row_id_)) {}

// Of a file that both snapshots have, only the rows that are live in one of them are read.
void StepReader::Resolve(ChangedFile file) {
  if (!file.before || !file.after) {
    (file.before ? removed_ : added_).parts.push_back({.task = std::move(file.before ? *file.before : *file.after)});
    return;
  }
  const bool by_keys = HasEqualityDeletes(file.before) || HasEqualityDeletes(file.after);
  // Live before and not after is the same as deleted after and not before.
  const PositionSet a = by_keys ? LivePositionsOf(removed_.live_positions, *file.before) : positions_->Of(*file.after);
  const PositionSet b = by_keys ? LivePositionsOf(added_.live_positions, *file.after) : positions_->Of(*file.before);
  const auto add = [&](Side& side, PositionSet these, const PositionSet& but_not) {
    these.Remove(but_not);
    if (these.empty()) return;
    side.parts.push_back(
        {.task = {.data = file.after->data}, .positions = std::make_shared<PositionSet>(std::move(these))});
  };
  add(removed_, a, b);
  add(added_, b, a);
}

void StepReader::Begin() {
  files_ = {};
  if (!removed_.parts.empty() && !added_.parts.empty()) {
    matcher_.emplace(request_.schema, request_.key, by_row_id_, request_.spill, runtime_);
  } else {
    SkipWholeFiles(added_.parts.empty() ? removed_ : added_);
  }
}

// So that a first load resumes without reading again all that it has taken.
void StepReader::SkipWholeFiles(Side& side) {
  for (; request_.skip > 0 && !side.parts.empty(); side.parts.pop_front()) {
    const Part& part = side.parts.front();
    if (part.positions || part.task.has_equality_deletes()) return;
    const int64_t stored = part.task.data.file.record_count;
    const int64_t live = stored - std::ssize(positions_->Of(part.task).Between(0, stored));
    if (live > request_.skip) return;
    request_.skip -= live;
  }
}

// Null at the end.
Batch StepReader::Read(Side& side) {
  for (; !side.parts.empty(); side.parts.pop_front()) {
    const Part& part = side.parts.front();
    if (!side.open) side.open = side.rows.Open(part.task, {.positions = part.positions});
    if (Batch rows = side.open()) return rows;
    side.open = nullptr;
  }
  return nullptr;
}

std::optional<ChangeRows> StepReader::NextUnskipped() {
  for (Side* side : {&removed_, &added_}) {
    Batch rows = Read(*side);
    if (!rows) continue;
    if (matcher_) {
      matcher_->Add(rows, side == &added_);
      return ChangeRows();
    }
    if (by_row_id_) rows = Unwrap(rows->RemoveColumn(rows->num_columns() - 1));
    const ChangeType type = side == &added_ ? ChangeType::kInsert : ChangeType::kDelete;
    return ChangeRows{.rows = rows, .types = std::vector<ChangeType>(rows->num_rows(), type)};
  }
  std::optional<ChangeRows> changes = matcher_ ? matcher_->Next() : std::nullopt;
  if (changes && !request_.before_images) DropBeforeImages(*changes);
  return changes;
}

std::optional<ChangeRows> StepReader::Next() {
  while (!has_begun_ && resolved_ < files_.size()) {
    ChangedFile& file = files_[resolved_++];
    const bool is_slow = file.before && HasEqualityDeletes(file.after);
    Resolve(std::move(file));
    if (is_slow || resolved_ % 1024 == 0) return ChangeRows();
  }
  if (!std::exchange(has_begun_, true)) Begin();

  std::optional<ChangeRows> changes = NextUnskipped();
  if (request_.skip == 0) return changes;
  if (!changes) Fail(ErrorKind::kInvalid, "it has {} fewer than were taken before", Plural(request_.skip, "change"));
  const int64_t skipped = std::min(request_.skip, std::ssize(changes->types));
  if (skipped > 0) changes->rows = changes->rows->Slice(skipped);
  changes->types.erase(changes->types.begin(), changes->types.begin() + skipped);
  request_.skip -= skipped;
  return changes;
}

}  // namespace calve
