#include "maintenance/compaction/carry_over.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "table/rows/file_rows.h"
#include "table/scan/delete_index.h"

namespace calve {
namespace {

PositionSet PositionsBelow(int64_t end) {
  PositionSet all;
  for (int64_t position = 0; position < end; ++position) all.Add(position);
  return all;
}

// Those that the rewrite's snapshot could have had.
std::set<std::pair<std::string, SequenceNumber>> EqualityDeletesUpTo(const FileTask& task, SequenceNumber last) {
  std::set<std::pair<std::string, SequenceNumber>> files;
  for (const auto& deletes : task.deletes) {
    const SequenceNumber number = deletes->sequence_number.value_or(0);
    if (IsEqualityDelete(*deletes) && number <= last) files.emplace(deletes->file.location, number);
  }
  return files;
}

}  // namespace

DeleteCarrier::DeleteCarrier(const Table& head, const HeadInputs& inputs,
                             const std::vector<ManifestEntry>& live_deletes, SequenceNumber planned,
                             PositionDeletes& positions)
    : table_(&head.metadata()),
      inputs_(&inputs),
      planned_(planned),
      positions_(&positions),
      reader_(head, WithPosition({})) {
  for (const ManifestEntry& deletes : live_deletes) {
    if (IsEqualityDelete(deletes) && deletes.sequence_number > planned &&
        !table_->SpecById(deletes.file.spec_id).is_unpartitioned()) {
      later_scopes_.insert(PartitionScope(deletes.file));
    }
  }
}

const FileTask* DeleteCarrier::AtHead(const RewrittenInput& input) const {
  const auto found = inputs_->find(input.task.data.file.location);
  return found != inputs_->end() ? &found->second : nullptr;
}

bool DeleteCarrier::EqualityDeletesFollow(const RewrittenGroup& group) const {
  std::set<std::string> scopes;
  for (const DataFile& output : group.outputs->files()) scopes.insert(PartitionScope(output));
  for (const RewrittenInput& input : group.inputs) {
    scopes.insert(PartitionScope(input.task.data.file));
    const FileTask* now = AtHead(input);
    if (now == nullptr) continue;
    if (now->data.sequence_number != input.task.data.sequence_number ||
        EqualityDeletesUpTo(*now, planned_) != EqualityDeletesUpTo(input.task, planned_)) {
      return false;
    }
  }
  // Rows that change partition leave the reach of one partition's deletes, and come within that of another's.
  return scopes.size() == 1 ||
         std::ranges::none_of(scopes, [&](const std::string& scope) { return later_scopes_.contains(scope); });
}

std::optional<CarriedDeletes> DeleteCarrier::Carry(const RewrittenGroup& group) const {
  CarriedDeletes carried{.keeps_sequence_number = EqualityDeletesFollow(group)};
  std::vector<PositionSet> gained;
  std::vector<std::optional<int64_t>> live_rows;  // Where they have been counted.
  for (const RewrittenInput& input : group.inputs) {
    const int64_t rows = input.task.data.file.record_count;
    const FileTask* now = AtHead(input);
    PositionSet& deleted = gained.emplace_back();
    std::optional<int64_t>& live = live_rows.emplace_back();
    if (now == nullptr) {
      deleted = PositionsBelow(rows);
    } else if (carried.keeps_sequence_number) {
      deleted = positions_->Of(*now);
      PositionSet revived = input.deleted;
      revived.Remove(deleted);
      if (!revived.empty()) return std::nullopt;
    } else {
      deleted = HiddenPositions(reader_, *now);
      live = rows - deleted.size();
    }
    deleted.Remove(input.deleted);
  }

  RowMoves::Translation moved = group.moves->Translate(gained);
  for (const auto& [input, live, found] : std::views::zip(group.inputs, live_rows, moved.found)) {
    if (live && *live != input.rows_moved - found) return std::nullopt;
  }
  for (const auto& [file, positions] : std::views::zip(group.outputs->files(), moved.outputs)) {
    if (!positions.empty()) carried.rows.push_back({.file = &file, .positions = std::move(positions)});
  }
  return carried;
}

}  // namespace calve
