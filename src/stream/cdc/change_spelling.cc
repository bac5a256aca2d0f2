// From an opened record to the rows of its changes.
#include <algorithm>

#include "stream/cdc/change_reader.h"
#include "stream/cdc/value_writer.h"
#include "stream/format/cells.h"

namespace calve {
namespace {

// The top-level member that holds the column at `path`, unless it is null.
const Datum* MemberFor(const Datum& row, std::string_view path) {
  const Datum* member = FindByName(row, path);
  if (member == nullptr && path.contains('.')) member = FindByName(row, path.substr(0, path.find('.')));
  return member != nullptr && member->value.kind != DatumKind::kNull ? member : nullptr;
}

bool HasMoved(const Datum& row, const Datum& old_row, const Keying& keying) {
  return std::ranges::any_of(keying.names, [&](const std::string& name) {
    const Datum* now = FindByPath(row, name);
    const Datum* before = FindByPath(old_row, name);
    return now != nullptr && before != nullptr && before->HasValue() && now->value.text != before->value.text;
  });
}

// Such a column is in the key of a table that gathers shards. The first is the one that Debezium's router adds.
bool NamesSource(std::string_view column) {
  return column == "__dbz__physicalTableIdentifier" || column == "_topic" || column.starts_with("_source_");
}

bool StandsForColumns(const Datum& key, const std::vector<std::string>& names, bool is_among_events) {
  if (key.value.kind == DatumKind::kObject) {
    const auto is_in_key = [&](const std::string& name) { return FindByName(key, name) != nullptr; };
    return key.items.size() == names.size() && std::ranges::all_of(names, is_in_key);
  }
  // Among change events, a bare value is the work of some transform, and may be any column's.
  return !is_among_events && names.size() == 1 && !key.is_container() && key.HasValue() && !names[0].contains('.');
}

// A serializer may have written the key as text, whatever its type, or in binary.
Verdict ReadBareKey(const ColumnRule& column, Scalar& key) {
  const bool is_integer = column.type() == TypeId::kInt || column.type() == TypeId::kLong;
  if (column.type() == TypeId::kString) key.kind = DatumKind::kString;
  if (!is_integer || column.declared || key.kind != DatumKind::kString) return std::nullopt;
  if (!IsJsonNumber(key.text)) {
    return Refuse("a tombstone's key, {}, is no value of the column {}", Quote(key.text), Quote(column.field.name));
  }
  key.kind = DatumKind::kNumber;
  return std::nullopt;
}

}  // namespace

Verdict ChangeReader::Spell(const ColumnsView& table) {
  changes_.clear();
  text_.clear();
  has_respelled_ = false;
  if (Verdict refusal = table.format.images ? SpellImages(table) : SpellChanges(table)) return refusal;
  text_.append(kChunkPadding, ' ');
  if (metadata_.empty() || changes_.empty()) return std::nullopt;
  return metadata_.Write(record_, has_tree_ ? payload_.text() : "", action(), table);
}

Verdict ChangeReader::SpellChanges(const ColumnsView& table) {
  if (is_tombstone_) {
    if (Verdict refusal = SpellTombstone(table)) return refusal;
  }
  if (action() == RowAction::kTruncate && !table.keying.key_columns.empty()) {
    if (Verdict refusal = SpellTruncate(table.keying)) return refusal;
  }
  for (size_t index = 0; index < envelope_.rows.size(); ++index) {
    const Datum& row = envelope_.rows[index];
    const Datum* old_row = envelope_.old_rows.empty() ? nullptr : &envelope_.old_rows[index];
    Verdict refusal =
        action() == RowAction::kDelete ? SpellDelete(row, nullptr, table) : SpellUpsert(row, old_row, table);
    if (refusal) return refusal;
  }
  return std::nullopt;
}

Verdict ChangeReader::SpellTruncate(const Keying& keying) {
  if (const auto name = std::ranges::find_if(keying.names, NamesSource);
      name != keying.names.end() && source_table().empty()) {
    return Refuse("one source was truncated, but the key's column {} says that the table holds rows of several",
                  Quote(*name));
  }
  if (source_table().empty() || source_table() == keying.source_table) {
    changes_.push_back({.kind = ChangeKind::kTruncate});
  } else if (keying.source_table == Keying::kSeveralTables || (keying.source_table.empty() && !keying.is_fresh)) {
    return Refuse("{} was truncated, but the table may hold rows of other sources, which a truncate would remove too",
                  Quote(source_table()));
  }
  return std::nullopt;
}

// It is a delete if the table's key is the message's. In a compacted topic, it may be all that is left of one.
Verdict ChangeReader::SpellTombstone(const ColumnsView& table) {
  const Keying& keying = table.keying;
  if (keying.key_columns.empty() || record_.message == nullptr || !record_.message->key) return std::nullopt;
  members_.clear();
  std::vector<std::string> names = keying.names;
  std::erase_if(names, [&](const std::string& name) { return metadata_.IsOfMessage(name); });
  const bool is_among_events = keying.enveloped || is_envelope();
  Datum single;
  if (!std::ranges::contains(keying.names, "_key") || !names.empty()) {
    if (names.empty()) return std::nullopt;
    if (Verdict refusal = OpenKey(table)) return refusal;
    const Datum& key = key_.value();
    if (!StandsForColumns(key, names, is_among_events)) return std::nullopt;
    if (key.value.kind == DatumKind::kObject) {
      for (const Datum& item : key.items) AddMember(&item, key_.type());
    } else {
      single = key;
      if (Verdict refusal = ReadBareKey(table.FindColumn(names[0])->rule, single.value)) return refusal;
      members_.push_back({.name = names[0], .value = &single, .type = key_.type()});
    }
  }
  if (!keying.order_by.empty() && !metadata_.IsOfMessage(keying.order_by)) {
    if (is_among_events) return std::nullopt;  // The delete before it had a version.
    return Refuse("a tombstone has no {} to order it by. --order-by _timestamp or _offset gives it a version",
                  Quote(keying.order_by));
  }
  if (keying.enveloped) dialect_ = FormatKind::kDebezium;
  return WriteMembers(table, changes_.emplace_back(SpelledChange{.kind = ChangeKind::kDelete}).row);
}

Verdict ChangeReader::SpellUpsert(const Datum& row, const Datum* old_row, const ColumnsView& table) {
  static const Datum kNull;
  SpelledChange change;
  const bool has_moved = old_row != nullptr && HasMoved(row, *old_row, table.keying);
  if (has_moved) {
    if (Verdict refusal = SpellDelete(row, old_row, table)) return refusal;
  }
  members_.clear();
  for (const Datum& item : row.items) {
    AddMember(&item, row_type_.get());
    if (dialect_ != FormatKind::kDebezium || action() == RowAction::kRead || !placeholder_.Is(item)) continue;
    members_.back().value = &kNull;
    if (const Column* column = table.FindColumn(item.key)) change.patch.unchanged.push_back(column->rule.field.id);
  }
  if (is_envelope()) {
    if (Verdict refusal = AddFromMessageKey(table)) return refusal;
  }
  if (Verdict refusal = WriteMembers(table, change.row)) return refusal;
  if (!change.patch.unchanged.empty()) {
    change.kind = ChangeKind::kPatch;
    change.patch.follows_delete = has_moved;
    if (action() == RowAction::kCreate) {
      if (Verdict refusal = SpellOldKey(row, table, change)) return refusal;
    }
  }
  changes_.push_back(std::move(change));
  return std::nullopt;
}

// With `old_row`, of the key that the row had before an update.
Verdict ChangeReader::SpellDelete(const Datum& row, const Datum* old_row, const ColumnsView& table) {
  if (Verdict refusal = GatherKey(row, old_row, table)) return refusal;
  return WriteMembers(table, changes_.emplace_back(SpelledChange{.kind = ChangeKind::kDelete}).row);
}

// Debezium sends a change of key as a delete and a create, and names the old key in a header of the latter.
Verdict ChangeReader::SpellOldKey(const Datum& row, const ColumnsView& table, SpelledChange& change) {
  if (record_.message == nullptr) {
    // Other connectors send the placeholder in inserts too.
    const Datum* source = tree_.root().Find("source");
    const std::string_view connector = source != nullptr ? source->TextOf("connector") : "";
    change.patch.follows_delete = connector.empty() || connector == "postgresql";
    return std::nullopt;
  }
  const std::optional<std::string_view> header = LastHeader(*record_.message, "__debezium.oldkey");
  if (!header) return std::nullopt;
  if (Verdict refusal = old_key_.Open(*header, dialect_, table)) return refusal;
  change.patch.follows_delete = true;
  if (Verdict refusal = GatherKey(row, &old_key_.value(), table)) return refusal;
  return WriteMembers(table, change.old_key.emplace());
}

// Leaves the row's key and version in `members_`. A column of the key is taken from `old_row` if that has it.
Verdict ChangeReader::GatherKey(const Datum& row, const Datum* old_row, const ColumnsView& table) {
  members_.clear();
  for (const std::string& name : table.keying.names) {
    const Datum* old = old_row != nullptr ? MemberFor(*old_row, name) : nullptr;
    AddMember(old != nullptr ? old : MemberFor(row, name), row_type_.get());
  }
  if (!table.keying.order_by.empty()) AddMember(MemberFor(row, table.keying.order_by), row_type_.get());
  return AddFromMessageKey(table);
}

// The key's columns that the members lack.
Verdict ChangeReader::AddFromMessageKey(const ColumnsView& table) {
  for (const std::string& name : table.keying.names) {
    if (std::ranges::contains(members_, name, &Member::name) || metadata_.HasColumn(name)) continue;
    const auto is_alike = [folded = MatchName(name)](const Member& member) { return MatchName(member.name) == folded; };
    if (std::ranges::any_of(members_, is_alike)) continue;
    if (Verdict refusal = OpenKey(table)) return refusal;
    if (!has_key_) break;
    const Datum* item = MemberFor(key_.value(), name);
    if (item != nullptr && std::ranges::contains(members_, item->key, &Member::name)) continue;
    AddMember(item, key_.type() != nullptr ? key_.type() : row_type_.get());
  }
  return std::nullopt;
}

void ChangeReader::AddMember(const Datum* item, const SourceType* parent) {
  if (item == nullptr) return;
  // Two columns of a key may lie in one struct.
  if (item->is_container() && std::ranges::contains(members_, item, &Member::value)) return;
  members_.push_back({.name = item->key,
                      .value = item,
                      .type = parent != nullptr ? parent->Find(item->key, members_.size()) : nullptr});
}

Verdict ChangeReader::WriteMembers(const ColumnsView& table, SpelledChange::Span& span) {
  span.begin = text_.size();
  ValueWriter writer(table, dialect_, text_);
  text_ += '{';
  for (const Member& member : members_) {
    if (&member != members_.data()) text_ += ',';
    if (Verdict refusal = writer.WriteMember(member.name, *member.value, member.type)) return refusal;
  }
  text_ += '}';
  span.size = text_.size() - span.begin;
  has_respelled_ |= writer.has_respelled();
  return std::nullopt;
}

}  // namespace calve
