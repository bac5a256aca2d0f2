#include "stream/columns/inference.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "base/limits.h"
#include "base/log.h"
#include "base/text.h"
#include "stream/columns/convert.h"

namespace calve {
namespace {

std::string Show(const Scalar& value) {
  switch (value.kind) {
    case DatumKind::kObject:
      return "an object";
    case DatumKind::kArray:
      return "an array";
    case DatumKind::kNull:
      return "null";
    default:
      return Format("the {} {}", value.kind == DatumKind::kString && !value.spelling ? "string" : "value",
                    Quote(value.spelling.value_or(value.text)));
  }
}

}  // namespace

int32_t Inference::AddColumn(int32_t parent, ColumnRule rule) {
  const auto index = static_cast<int32_t>(columns_.size());
  Column& owner = columns_[parent];
  const auto position = static_cast<int32_t>(owner.children.size());
  owner.children.push_back(index);
  owner.by_name.emplace(rule.field.name, position);
  owner.by_match_name.emplace(MatchName(rule.field.name), position);
  columns_.push_back({.rule = std::move(rule), .parent = parent});
  layout_.reset();
  return index;
}

ColumnRule& Inference::Edit(int32_t index) {
  undo_.rules.emplace_back(index, columns_[index].rule);
  layout_.reset();
  return columns_[index].rule;
}

std::string Inference::PathOf(int32_t index) const {
  const Column& column = columns_[index];
  return column.parent <= 0 ? column.rule.field.name : PathOf(column.parent) + "." + column.rule.field.name;
}

void Inference::RollBack() {
  for (auto& [index, rule] : undo_.rules | std::views::reverse) columns_[index].rule = std::move(rule);
  for (; columns_.size() > undo_.columns; columns_.pop_back()) {
    const std::string& name = columns_.back().rule.field.name;
    Column& owner = columns_[columns_.back().parent];
    owner.children.pop_back();
    owner.by_name.erase(name);
    owner.by_match_name.erase(std::prev(owner.by_match_name.upper_bound(MatchName(name))));
  }
  for (const std::string& path : undo_.paths) paths_.erase(path);
  notices_.resize(undo_.notices);
  last_id_ = undo_.last_id;
  rows_are_stale_ = undo_.rows_are_stale;
  keying_ = undo_.keying;
}

Verdict Inference::Learn(const Datum& record) {
  if (record.value.kind != DatumKind::kObject) return Refuse("a record must be an object, not {}", Show(record.value));
  return AllOrNothing([&] { return LearnStruct(0, record); });
}

Verdict Inference::LearnPart(const Datum& record) {
  is_partial_ = true;
  Verdict refusal = Learn(record);
  is_partial_ = false;
  return refusal;
}

Verdict Inference::AllOrNothing(const std::function<Verdict()>& learn) {
  const auto learn_and_bind = [&] { return learn().or_else([&] { return BindKey(); }); };
  if (is_learning_) return learn_and_bind();
  undo_ = {.columns = columns_.size(),
           .notices = notices_.size(),
           .last_id = last_id_,
           .rows_are_stale = rows_are_stale_,
           .keying = keying_};
  std::shared_ptr<const Layout> before = layout_;
  is_learning_ = true;
  Verdict refusal = learn_and_bind();
  is_learning_ = false;
  if (refusal) {
    RollBack();
    layout_ = std::move(before);
  }
  return refusal;
}

Verdict Inference::LearnValue(int32_t index, const Datum& value) {
  const ColumnRule& rule = columns_[index].rule;
  if (IsNullFor(rule, value.value)) {
    if (!rule.field.required || (is_partial_ && columns_[index].parent == 0)) return std::nullopt;
    return Refuse("column {} is required, but its value is null", Quote(PathOf(index)));
  }
  if (!rule.exists()) return LearnFirstValue(index, value);
  if (rule.json_text || rule.type() == TypeId::kVariant) return std::nullopt;
  if (!rule.field.type.is_nested() && !value.is_container()) return LearnScalar(index, value.value);
  if (rule.type() == TypeId::kString && rule.declared) return std::nullopt;
  if (rule.type() == TypeId::kMap && value.is_container()) return LearnMap(index, value);
  if (rule.type() == TypeId::kStruct && value.value.kind == DatumKind::kObject) return LearnStruct(index, value);
  if (rule.type() == TypeId::kList && value.value.kind == DatumKind::kArray) {
    for (const Datum& item : value.items) {
      if (Verdict refusal = LearnValue(columns_[index].children[0], item)) return refusal;
    }
    return std::nullopt;
  }
  return rule.held_empty && !value.HasValue() ? std::nullopt : Mismatch(index, value);
}

Verdict Inference::GiveId(int32_t index) {
  const std::string path = PathOf(index);
  if (!paths_.insert(path).second) {
    return Refuse("another column or a partition field has the path {}, and other engines cannot read two",
                  Quote(path));
  }
  undo_.paths.push_back(path);
  ColumnRule& rule = Edit(index);
  // Its empty containers were written as nulls, and now have a column to stand in.
  rows_are_stale_ |= rule.held_empty && rule.rows_written;
  rule.rows_written = false;
  rule.field.id = ++last_id_;
  return std::nullopt;
}

Verdict Inference::AddKey(int32_t parent, std::string_view key,
                          const std::function<bool(std::string_view)>& is_other_key) {
  if (std::cmp_greater(columns_.size(), ProcessLimits().inferred_columns)) {
    return Refuse(
        "the key {} would pass the limit of {} columns. If keys are data, declare a MAP with --schema; --max-columns "
        "raises the limit",
        Quote(key), FormatCount(ProcessLimits().inferred_columns));
  }
  std::string name(Trim(key).empty() ? MatchName(key) : Trim(key));
  if (name != key && (is_other_key(name) || columns_[parent].by_name.contains(name))) name = key;
  if (name.empty() || columns_[parent].by_name.contains(name)) {
    return Refuse("the key {} and another in the record name the same column", Quote(key));
  }
  AddColumn(parent, {.field = {.name = std::move(name)}, .ignored = is_closed_});
  return std::nullopt;
}

Verdict Inference::LearnFirstValue(int32_t index, const Datum& value) {
  if (!value.HasValue()) {
    if (!columns_[index].rule.held_empty) Edit(index).held_empty = true;
    return std::nullopt;
  }
  if (Verdict refusal = GiveId(index)) return refusal;
  ColumnRule& rule = Edit(index);
  rule.tentative = true;
  if (value.value.kind == DatumKind::kObject) {
    rule.field.type.id = TypeId::kStruct;
  } else if (value.value.kind == DatumKind::kArray) {
    rule.field.type.id = TypeId::kList;
    AddColumn(index, {.field = {.name = "element"}});
  } else {
    rule.field.type = Primitive(TypeId::kString);
    rule.only_blank = true;
  }
  return LearnValue(index, value);
}

Verdict Inference::LearnStruct(int32_t index, const Datum& object) {
  std::unordered_set<std::string_view> keys;
  for (const Datum& item : object.items) {
    if (!keys.insert(item.key).second) return Refuse("the key {} appears twice", Quote(item.key));
  }
  std::unordered_set<int32_t> filled;
  for (const Datum& item : object.items) {
    const int32_t position = columns_[index].FindChild(item.key);
    int32_t child = position == Column::kNone ? Column::kNone : columns_[index].children[position];
    if (child != Column::kNone) {
      const ColumnRule& near = columns_[child].rule;
      if (filled.contains(child) || (near.field.name != item.key && keys.contains(near.field.name))) {
        rows_are_stale_ |= near.rows_written;  // Earlier records' keys may now match another column.
        child = Column::kNone;
      }
    }
    if (child == Column::kNone) {
      if (Verdict refusal = AddKey(index, item.key, [&](std::string_view name) { return keys.contains(name); })) {
        return refusal;
      }
      child = columns_[index].children.back();
    }
    filled.insert(child);
    if (Verdict refusal = LearnValue(child, item)) return refusal;
  }
  if (is_partial_ && index == 0) return std::nullopt;
  for (const int32_t child : columns_[index].children) {
    const Field& field = columns_[child].rule.field;
    if (field.required && IsNull(field.write_default) && !filled.contains(child)) {
      return Refuse("column {} is required, but the record lacks it", Quote(PathOf(child)));
    }
  }
  return std::nullopt;
}

Verdict Inference::LearnMap(int32_t index, const Datum& value) {
  const int32_t key_column = columns_[index].children[0];
  const int32_t value_column = columns_[index].children[1];
  std::unordered_set<std::string_view> keys;
  for (const Datum& item : value.items) {
    const Datum spelled{.value = {.kind = DatumKind::kString, .text = item.key}};
    const bool is_pair = value.value.kind == DatumKind::kArray;
    const Datum* key = is_pair ? item.Find("key") : &spelled;
    const Datum* mapped = is_pair ? item.Find("value") : &item;
    if (key == nullptr || mapped == nullptr || (is_pair && item.items.size() != 2)) {
      return Refuse(R"(column {} is a map: give an object, or an array of {{"key", "value"}})", Quote(PathOf(index)));
    }
    if (!key->is_container() && !keys.insert(key->value.text).second) {
      return Refuse("the key {} appears twice in column {}", Quote(key->value.text), Quote(PathOf(index)));
    }
    const size_t before = columns_.size();
    if (Verdict refusal = LearnValue(key_column, *key)) return refusal;
    if (columns_.size() != before) return Refuse("the keys of column {} cannot gain fields", Quote(PathOf(index)));
    if (Verdict refusal = LearnValue(value_column, *mapped)) return refusal;
  }
  return std::nullopt;
}

Verdict Inference::LearnScalar(int32_t index, const Scalar& scalar) {
  const ColumnRule& rule = columns_[index].rule;
  std::string scratch;
  while (Convert(rule, scalar, scratch).index() == 0) {
    if (scalar.kind == DatumKind::kAmbiguousNumber) {
      return Refuse("column {}: {} could have a fraction or thousands. --decimal point or --decimal comma settles it",
                    Quote(PathOf(index)), Show(scalar));
    }
    if (scalar.kind == DatumKind::kAmbiguousDate) {
      return Refuse("column {}: {} is an ambiguous date. --date-order dmy or --date-order mdy settles it",
                    Quote(PathOf(index)), Show(scalar));
    }
    if (rule.only_blank) {
      const Type natural = NaturalType(scalar);
      if (natural.id != TypeId::kString) Retype(index, natural);
      Edit(index).only_blank = false;
      Edit(index).tentative = natural.id == TypeId::kString || !time_columns_.contains(MatchName(PathOf(index)));
    } else if (rule.type() == TypeId::kString) {
      Edit(index).takes_any = true;
      notices_.push_back(
          Format("column {} is a string, so it holds {} and its like as text", Quote(PathOf(index)), Show(scalar)));
    } else if (Promotion(rule, scalar) == rule.field.type) {  // It fits but for its last digits.
      Edit(index).may_round = true;
      notices_.push_back(
          Format("column {} is a {}, so it rounds {} and its like. A DECIMAL or STRING in --schema keeps each digit",
                 Quote(PathOf(index)), ToString(rule.field.type), Show(scalar)));
    } else if (rule.tentative) {
      WidenTentative(index, scalar);
    } else if (std::optional<Type> wider = is_closed_ ? std::nullopt : Promotion(rule, scalar)) {
      notices_.push_back(Format("column {} is widened from {} to {} to hold {}", Quote(PathOf(index)),
                                ToString(rule.field.type), ToString(*wider), Show(scalar)));
      Retype(index, *std::move(wider));
    } else {
      return Mismatch(index, {.value = scalar});
    }
  }
  return std::nullopt;
}

void Inference::WidenTentative(int32_t index, const Scalar& scalar) {
  const ColumnRule& rule = columns_[index].rule;
  const Type natural = NaturalType(scalar);
  if (rule.type() == TypeId::kLong && natural.id == TypeId::kLong) {
    Edit(index).past_double = true;
  } else if (rule.type() == TypeId::kLong &&
             (natural.id == TypeId::kDecimal || (natural.id == TypeId::kDouble && !rule.past_double))) {
    Retype(index, natural);
  } else {
    notices_.push_back(
        Format("column {} becomes a string: no other type holds both {} and its earlier {} values exactly",
               Quote(PathOf(index)), Show(scalar), ToString(rule.field.type)));
    Retype(index, Primitive(TypeId::kString));
    Edit(index).takes_any = true;
  }
}

void Inference::Retype(int32_t index, Type type) {
  ColumnRule& rule = Edit(index);
  rule.field.type = std::move(type);
  rows_are_stale_ |= rule.rows_written;
}

Verdict Inference::Mismatch(int32_t index, const Datum& value) const {
  const ColumnRule& rule = columns_[index].rule;
  Refusal refusal{.reason = Format("column {} has the type {}, which cannot hold {}", Quote(PathOf(index)),
                                   ToString(ToField(columns_, index).type), Show(value.value))};
  if (is_closed_) return refusal;
  if (rule.field.type.is_nested() || value.is_container() || rule.type() == TypeId::kUnknown) return refusal;
  const Type natural = NaturalType(value.value);
  const bool is_integer = rule.type() == TypeId::kInt || rule.type() == TypeId::kLong;
  const bool is_key = std::ranges::contains(keying_.key_columns, index);
  if (std::ranges::contains(schema_->identifier_field_ids, rule.field.id)) return refusal;  // It cannot be rewritten.
  const bool stays_number =
      is_integer && ((natural.id == TypeId::kDouble && !is_key) || natural.id == TypeId::kDecimal);
  // Rewriting a key or a version would forget which keys have been deleted.
  const bool may_rewrite = rule.retypable && !is_key && index != keying_.order_column;
  refusal.retype = {.id = rule.field.id,
                    .path = PathOf(index),
                    .type = stays_number ? natural : Primitive(TypeId::kString),
                    .is_automatic = stays_number && may_rewrite};
  return refusal;
}

std::vector<std::string> Inference::ValuelessColumns() const {
  std::vector<std::string> names;
  for (const int32_t child : columns_[0].children) {
    if (!columns_[child].rule.exists()) names.push_back(columns_[child].rule.field.name);
  }
  return names;
}

const std::shared_ptr<const Layout>& Inference::layout() {
  if (layout_) return layout_;
  std::vector<Field> fields = ToField(columns_, 0).type.fields;
  std::vector<FieldId> identifiers = keying_.is_fresh ? KeyIds() : schema_->identifier_field_ids;
  if (fields != schema_->fields || identifiers != schema_->identifier_field_ids) {
    schema_ =
        std::make_shared<Schema>(Schema{.fields = std::move(fields), .identifier_field_ids = std::move(identifiers)});
  }
  return layout_ = std::make_shared<Layout>(
             Layout{.columns = columns_, .schema = schema_, .keying = keying_, .format = format_});
}

void Inference::NoteRowsWritten() {
  if (written_layout_ == layout()) return;
  written_layout_ = layout();
  for (Column& column : columns_) column.rule.rows_written = true;
}

void Inference::ForgetRows() {
  rows_are_stale_ = false;
  written_layout_.reset();
  for (Column& column : columns_) column.rule.rows_written = false;
}

void Inference::Settle() {
  if (keying_.is_fresh && (columns_[0].rule.rows_written || !keying_.key_columns.empty())) {
    layout();
    keying_.is_fresh = false;
    layout_.reset();
  }
  NoteKeying();
  ForgetRows();
  for (Column& column : columns_) {
    if (!column.rule.tentative) continue;
    column.rule.tentative = column.rule.held_empty = column.rule.only_blank = false;
    column.rule.retypable = column.rule.type() == TypeId::kLong;
    layout_.reset();
  }
  NoteInferredLongs();
  for (const std::string& notice : std::exchange(notices_, {})) Log(LogLevel::kNotice, notice);
}

}  // namespace calve
