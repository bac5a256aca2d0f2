// From an opened record to the rows that it takes away and adds, for a query.
#include <algorithm>

#include "stream/cdc/change_reader.h"

namespace calve {
namespace {

Verdict RefuseLackOfOldRow(std::string_view lack) {
  return Refuse(
      "the query needs the whole row as it was before each change, and this one {}. PostgreSQL needs REPLICA IDENTITY "
      "FULL and MySQL binlog_row_image=FULL; or else load the changes into a keyed table, and query that",
      lack);
}

// A row that lacks only some columns may be from before they were added.
bool HasOnlyKey(const Datum& row, const ColumnsView& table) {
  const std::vector<std::string>& key = table.format.images.value().key;
  const size_t own_columns = table.columns.size() - table.format.metadata.size() - 1;  // Less kRemovalColumn.
  return own_columns > key.size() && row.items.size() == key.size() &&
         std::ranges::all_of(key, [&](const std::string& name) { return FindByName(row, name) != nullptr; });
}

}  // namespace

Verdict ChangeReader::SpellImages(const ColumnsView& table) {
  if (action() == RowAction::kTruncate) return Refuse("a truncate does not say which rows it takes away");
  // Among change events, a tombstone only follows its delete.
  if (is_tombstone_ && !is_envelope()) {
    if (Verdict refusal = SpellRemovalOfKey(table)) return refusal;
  }
  for (size_t index = 0; index < envelope_.rows.size(); ++index) {
    const Datum& row = envelope_.rows[index];
    const Datum* old_row = envelope_.old_rows.empty() ? nullptr : &envelope_.old_rows[index];
    if (action() == RowAction::kUpdate || action() == RowAction::kDelete) {
      if (Verdict refusal = SpellOldImage(row, action() == RowAction::kDelete ? &row : old_row, table)) return refusal;
    }
    if (action() == RowAction::kDelete) continue;
    if (Verdict refusal = SpellNewImage(row, old_row, table)) return refusal;
  }
  return std::nullopt;
}

Verdict ChangeReader::SpellOldImage(const Datum& row, const Datum* old_row, const ColumnsView& table) {
  const bool needs_whole = table.format.images.value().needs_old_rows;
  if (old_row == nullptr || old_row->value.kind != DatumKind::kObject) {
    if (needs_whole) return RefuseLackOfOldRow("has none");
    return action() == RowAction::kDelete ? SpellRemovalOfKey(table) : std::nullopt;
  }
  if (needs_whole && action() == RowAction::kDelete && HasOnlyKey(row, table)) {
    return RefuseLackOfOldRow("lacks all but its key");
  }
  members_.clear();
  for (const Datum& item : row.items) {
    // Canal and Maxwell give only the old values that differ.
    const Datum* old = old_row == &row ? &item : old_row->Find(item.key);
    const bool is_lost = dialect_ == FormatKind::kDebezium && (old == nullptr || placeholder_.Is(*old));
    if (is_lost && needs_whole && table.FindColumn(item.key) != nullptr) {
      return RefuseLackOfOldRow(Format("lacks {}", Quote(item.key)));
    }
    if (old == nullptr || !is_lost) AddMember(old != nullptr ? old : &item, row_type_.get());
  }
  return WriteImage(true, table);
}

Verdict ChangeReader::SpellNewImage(const Datum& row, const Datum* old_row, const ColumnsView& table) {
  members_.clear();
  for (const Datum& item : row.items) {
    const bool is_left_out = dialect_ == FormatKind::kDebezium && action() != RowAction::kRead && placeholder_.Is(item);
    if (is_left_out && table.FindColumn(item.key) == nullptr) continue;
    const Datum* value = !is_left_out ? &item : old_row != nullptr ? old_row->Find(item.key) : nullptr;
    if (is_left_out && (value == nullptr || !value->HasValue() || placeholder_.Is(*value))) {
      return RefuseLackOfOldRow(Format("leaves out the value of {}", Quote(item.key)));
    }
    AddMember(value, row_type_.get());
  }
  return WriteImage(false, table);
}

Verdict ChangeReader::SpellRemovalOfKey(const ColumnsView& table) {
  const std::vector<std::string>& names = table.format.images.value().key;
  if (Verdict refusal = OpenKey(table)) return refusal;
  if (!has_key_ || names.empty()) return Refuse("the delete has no key");
  members_.clear();
  if (key_.value().value.kind != DatumKind::kObject && names.size() == 1 && !is_envelope()) {
    members_.push_back({.name = names.front(), .value = &key_.value(), .type = key_.type()});
    return WriteImage(true, table);
  }
  for (const std::string& name : names) {
    const Datum* item = FindByName(key_.value(), name);
    if (item == nullptr) return Refuse("the message's key lacks {}", Quote(name));
    AddMember(item, key_.type());
  }
  return WriteImage(true, table);
}

Verdict ChangeReader::WriteImage(bool removes, const ColumnsView& table) {
  static const Datum kTrue{.value = {.kind = DatumKind::kBoolean, .text = "true"}};
  if (removes) members_.push_back({.name = kRemovalColumn, .value = &kTrue});
  return WriteMembers(table, changes_.emplace_back().row);
}

}  // namespace calve
