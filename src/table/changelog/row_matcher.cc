#include "table/changelog/row_matcher.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "data/arrow_status.h"

namespace calve {
namespace {

// A record is a key, a row, and this.
struct MatchTrailer {
  uint32_t key_size = 0;
  int32_t count = 0;
};

SpillOptions ShareOfSpill(SpillOptions spill, bool is_halved) {
  if (is_halved) spill.memory_limit /= 2;
  return spill;
}

}  // namespace

RowMatcher::RowMatcher(const Schema& schema, const std::vector<FieldId>& key, bool by_row_id, const SpillOptions& spill,
                       const Runtime& runtime)
    : schema_(ToArrowSchema(schema)),
      by_row_id_(by_row_id),
      keyed_(std::make_unique<SpillSorter>(ShareOfSpill(spill, by_row_id), runtime)),
      unkeyed_(ShareOfSpill(spill, by_row_id), runtime),
      decoder_(arrow::struct_(schema_->fields())) {
  if (by_row_id) key_.push_back({schema_->num_fields()});
  for (const FieldId id : key) {
    const std::optional<ColumnPath> path = FindColumnPath(schema, id);
    if (!path) Fail(ErrorKind::kInvalid, "column {} cannot be part of a key: it is missing, or in a list or map", id);
    key_.push_back(*path);
  }
}

void RowMatcher::Add(const Batch& rows, bool is_added) {
  std::vector<CellEncoder> key_columns;
  key_columns.reserve(key_.size());
  for (const ColumnPath& path : key_) key_columns.emplace_back(ColumnAt(*rows, path));
  const auto row_ids = by_row_id_ ? rows->column(schema_->num_fields()) : nullptr;
  const CellEncoder cells(
      Unwrap((by_row_id_ ? Unwrap(rows->RemoveColumn(schema_->num_fields())) : rows)->ToStructArray()));
  std::string key;
  std::string bytes;
  for (int64_t row = 0; row < rows->num_rows(); ++row) {
    key.clear();
    bytes.clear();
    if (!row_ids || row_ids->IsValid(row)) {
      for (const CellEncoder& column : key_columns) column.Append(row, key);
    }
    cells.Append(row, bytes);
    Enter(key.empty() ? unkeyed_ : *keyed_, key, bytes, is_added);
  }
}

void RowMatcher::Enter(SpillSorter& sorter, std::string_view key, std::string_view row, bool is_added) {
  const MatchTrailer trailer{.key_size = static_cast<uint32_t>(key.size()), .count = is_added ? 1 : -1};
  scratch_.assign(key).append(row).append(reinterpret_cast<const char*>(&trailer), sizeof trailer);
  sorter.Add(scratch_);
}

// Takes in one record. False once there is none, and all changes are ready.
bool RowMatcher::Consume() {
  const std::optional<std::string_view> record = keyed_ ? keyed_->Next() : unkeyed_.Next();
  if (!record) {
    EndKey();
    return std::exchange(keyed_, nullptr) != nullptr;
  }
  MatchTrailer trailer;
  std::memcpy(&trailer, record->data() + record->size() - sizeof trailer, sizeof trailer);
  const std::string_view key = record->substr(0, trailer.key_size);
  const std::string_view row = record->substr(key.size(), record->size() - key.size() - sizeof trailer);
  if (key != open_key_ || (key.empty() && !open_rows_.empty() && row != open_rows_.back().row)) {
    EndKey();
    open_key_ = key;
  }
  if (open_rows_.empty() || row != open_rows_.back().row) open_rows_.push_back({.row = std::string(row)});
  open_rows_.back().count += trailer.count;
  if (open_rows_.back().count == 0) open_rows_.pop_back();
  return true;
}

void RowMatcher::EndKey() {
  if (open_rows_.size() > 1) std::ranges::stable_partition(open_rows_, [](const Copies& row) { return row.count < 0; });
  const bool is_update = open_rows_.size() == 2 && open_rows_[0].count == -1 && open_rows_[1].count == 1;
  for (Copies& copies : open_rows_) {
    const bool is_added = copies.count > 0;
    copies.count = std::abs(copies.count);
    if (by_row_id_ && keyed_ && !is_update) {
      for (int64_t copy = 0; copy < copies.count; ++copy) Enter(unkeyed_, "", copies.row, is_added);
      continue;
    }
    copies.type = is_update ? (is_added ? ChangeType::kUpdateAfter : ChangeType::kUpdateBefore)
                            : (is_added ? ChangeType::kInsert : ChangeType::kDelete);
    ready_.push_back(std::move(copies));
  }
  open_rows_.clear();
}

std::optional<ChangeRows> RowMatcher::Next() {
  constexpr int64_t kMostWork = 1 << 17;
  constexpr size_t kMostRows = 1 << 14;
  constexpr size_t kMostBytes = size_t{4} << 20;
  ChangeRows changes;
  size_t bytes = 0;
  for (int64_t work = 0;; ++work) {
    const bool is_full = work >= kMostWork || changes.types.size() >= kMostRows || bytes >= kMostBytes;
    if (is_full && (changes.types.empty() || changes.types.back() != ChangeType::kUpdateBefore)) break;
    if (ready_.empty()) {
      if (Consume() || !ready_.empty()) continue;
      if (changes.types.empty()) return std::nullopt;
      break;
    }
    std::string_view row = ready_.front().row;
    bytes += row.size();
    decoder_.Append(row);
    changes.types.push_back(ready_.front().type);
    if (--ready_.front().count == 0) ready_.pop_front();
  }
  changes.rows = arrow::RecordBatch::Make(schema_, std::ssize(changes.types), decoder_.Finish()->child_data);
  return changes;
}

}  // namespace calve
