#include "table/scan/delete_index.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "table/delete_scope.h"

namespace calve {
namespace {

bool RangesMayMeet(const ColumnRange& a, const ColumnRange& b, const Type& type) {
  if (type.id == TypeId::kFloat || type.id == TypeId::kDouble) return true;
  const auto below = [](const Value& upper, const Value& lower) { return !IsNull(upper) && Compare(upper, lower) < 0; };
  return (a.may_have_null && b.may_have_null) ||
         (a.may_have_other && b.may_have_other && !below(a.upper, b.lower) && !below(b.upper, a.lower));
}

}  // namespace

std::string PartitionScope(const DataFile& file) {
  return std::to_string(file.spec_id) + '/' + PartitionKey(file.partition);
}

DeleteIndex::DeleteIndex(const TableMetadata& table, std::vector<Delete> deletes) {
  for (Delete& entry : deletes) {
    const DataFile& file = entry->file;
    Indexed indexed{.entry = std::move(entry)};
    indexed.last_affected = indexed.entry->sequence_number.value_or(0);
    if (file.content == FileContent::kPositionDeletes) {
      const std::string target(SoleDataFileOf(file));
      (target.empty() ? by_partition_[PartitionScope(file)] : by_path_[target]).push_back(std::move(indexed));
      continue;
    }
    --indexed.last_affected;
    for (const FieldId id : file.equality_ids) {
      const Field* field = table.FindFieldInAnySchema(id);
      if (field == nullptr) {
        Fail(ErrorKind::kInvalid, "{} deletes by column {}, which no schema of the table has", file.location, id);
      }
      indexed.keys.push_back({.field = field, .range = RangeInFile(file, id, field->type)});
      if (!std::ranges::contains(key_fields_, id)) key_fields_.push_back(id);
    }
    const bool global = table.SpecById(file.spec_id).is_unpartitioned();
    (global ? global_ : by_partition_[PartitionScope(file)]).push_back(std::move(indexed));
  }
  const auto sort = [](Group& group) { std::ranges::stable_sort(group, std::greater(), &Indexed::last_affected); };
  std::ranges::for_each(std::views::values(by_partition_), sort);
  sort(global_);
}

bool DeleteIndex::MayShareKeys(const Indexed& deletes, const DataFile& data) {
  return std::ranges::all_of(deletes.keys, [&](const KeyRange& key) {
    return RangesMayMeet(key.range, RangeInFile(data, key.field->id, key.field->type), key.field->type);
  });
}

// Adds the deletes that name this file alone, and tells whether they are a deletion vector.
bool DeleteIndex::AddOwnDeletes(const ManifestEntry& data, std::vector<Delete>& found) const {
  const auto own = by_path_.find(data.file.location);
  if (own == by_path_.end()) return false;
  const auto refuse = [&](const DataFile& deletes, std::string_view cause) {
    Fail(ErrorKind::kInvalid, "the deletes in {} for {} {}", deletes.location, data.file.location, cause);
  };
  Delete vector;
  for (const Indexed& candidate : own->second) {
    const DataFile& file = candidate.entry->file;
    if (candidate.last_affected < data.sequence_number.value_or(0)) {
      if (file.is_deletion_vector()) refuse(file, "are older than that file");
      continue;
    }
    if (PartitionScope(file) != PartitionScope(data.file)) refuse(file, "are in another partition than that file");
    found.push_back(candidate.entry);
    if (!file.is_deletion_vector()) continue;
    if (vector) refuse(file, "are a second deletion vector, beside one in " + vector->file.location);
    vector = candidate.entry;
  }
  if (vector) found = {vector};
  return vector != nullptr;
}

std::vector<DeleteIndex::Delete> DeleteIndex::For(const ManifestEntry& data) const {
  std::vector<Delete> found;
  const bool has_vector = !by_path_.empty() && AddOwnDeletes(data, found);
  const auto add = [&](const Group& group) {
    for (const Indexed& candidate : group) {
      if (candidate.last_affected < data.sequence_number.value_or(0)) return;
      const DataFile& file = candidate.entry->file;
      if (file.content == FileContent::kEqualityDeletes ? MayShareKeys(candidate, data.file)
                                                        : !has_vector && MayNamePath(file, data.file.location)) {
        found.push_back(candidate.entry);
      }
    }
  };
  if (!by_partition_.empty()) {
    if (const auto group = by_partition_.find(PartitionScope(data.file)); group != by_partition_.end()) {
      add(group->second);
    }
  }
  add(global_);
  return found;
}

}  // namespace calve
