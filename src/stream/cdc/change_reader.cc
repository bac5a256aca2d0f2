#include "stream/cdc/change_reader.h"

#include <algorithm>

#include "base/error.h"

namespace calve {
namespace {

std::shared_ptr<const SourceType> RowOfOneColumn(std::string_view name, TypeId id) {
  const SourceType column{.field = {.name = std::string(name), .type = Primitive(id)}};
  return std::make_shared<SourceType>(SourceType{.field = {.type = StructType({column.field})}, .parts = {column}});
}

}  // namespace

ChangeReader::ChangeReader(const FormatOptions& options)
    : metadata_(options.metadata), placeholder_(options.unavailable_value) {}

Verdict ChangeReader::Open(const RawRecord& record, FormatKind format, const ColumnsView& table) {
  record_ = record;
  is_plain_ = has_tree_ = has_key_ = false;
  is_tombstone_ = !record.value;
  dialect_ = IsEnvelope(format) ? format : FormatKind::kJson;
  envelope_ = {};
  row_type_.reset();
  if (is_tombstone_) return std::nullopt;
  if (format == FormatKind::kText || format == FormatKind::kBinary) return OpenAsOneColumn(format);
  return OpenJson(format, table);
}

Verdict ChangeReader::OpenAsOneColumn(FormatKind format) {
  static const auto kLine = RowOfOneColumn(kLineColumn, TypeId::kString);
  static const auto kBytes = RowOfOneColumn("bytes", TypeId::kBinary);
  std::string_view text = *record_.value;
  if (format == FormatKind::kBinary) {
    text = hex_ = ToHex(text);
  } else if (!IsUtf8(text)) {
    return Refuse("the message is not valid UTF-8: {}. --format binary takes any bytes", Quote(text));
  }
  row_type_ = format == FormatKind::kText ? kLine : kBytes;
  one_column_ = {.value = {.kind = DatumKind::kObject}};
  one_column_.items.push_back(
      {.value = {.kind = DatumKind::kString, .text = text}, .key = row_type_->parts[0].field.name});
  envelope_.rows = {&one_column_, 1};
  return std::nullopt;
}

Verdict ChangeReader::OpenJson(FormatKind format, const ColumnsView& table) {
  const bool detects = format != FormatKind::kJson && !IsEnvelope(format);
  const bool unwraps = IsEnvelope(format) || (detects && !table.KeepsAsColumns({"schema", "payload"}));
  PayloadDecoder* decoder = record_.message != nullptr ? table.format.payloads.get() : nullptr;
  if (Verdict refusal = payload_.Open(*record_.value, decoder, unwraps)) return refusal;
  const bool is_bare = payload_.is_as_it_came() && !IsEnvelope(format);
  is_plain_ = is_bare && !detects;
  if (is_plain_) return std::nullopt;

  // A tombstone, as it is written to a file or by a converter that wraps it.
  is_tombstone_ = Trim(payload_.text()) == "null" && (!is_bare || table.keying.enveloped);
  if (is_tombstone_) return std::nullopt;
  if (std::optional<std::string> fault = tree_.Parse(payload_.text())) {
    is_plain_ = is_bare;
    return is_plain_ ? Verdict() : Refusal{.reason = *std::move(fault)};
  }
  has_tree_ = true;
  if (detects) dialect_ = DetectEnvelope(tree_.root(), payload_.type_name(), table);
  if (is_envelope()) {
    if (Verdict refusal = ReadEnvelope(dialect_, tree_.root(), envelope_)) return refusal;
  } else {
    is_plain_ = is_bare;
    if (!is_plain_ && tree_.root().value.kind != DatumKind::kObject) return Refuse("a record must be an object");
    envelope_.rows = {&tree_.root(), 1};
  }
  FindRowType();
  return std::nullopt;
}

void ChangeReader::FindRowType() {
  if (envelope_.rows.empty()) return;
  if (envelope_.mysql_types != nullptr) {
    scratch_.clear();
    for (const Datum& item : envelope_.mysql_types->items) {
      scratch_.append(item.key).append(1, '\0').append(item.value.text).append(1, '\0');
    }
    if (!mysql_types_ || scratch_ != mysql_types_text_) {
      mysql_types_ = std::make_shared<SourceType>(ReadMysqlTypes(*envelope_.mysql_types));
      mysql_types_text_ = scratch_;
    }
    row_type_ = mysql_types_;
  } else if (const std::shared_ptr<const SourceType>& whole = payload_.type()) {
    const SourceType* row =
        !is_envelope() ? whole.get() : whole->Find(dialect_ == FormatKind::kDebezium ? "after" : "data");
    if (row != nullptr && row->field.type.id == TypeId::kStruct) row_type_ = {whole, row};
  }
}

// has_key_ then says whether there is one.
Verdict ChangeReader::OpenKey(const ColumnsView& table) {
  if (has_key_ || record_.message == nullptr || !record_.message->key) return std::nullopt;
  Verdict refusal = key_.Open(*record_.message->key, dialect_, table);
  has_key_ = !refusal;
  return refusal;
}

Verdict ChangeReader::FindKeyNames(const ColumnsView& table, std::vector<std::string>& names) {
  if (envelope_.key_names != nullptr) {
    for (const Datum& name : envelope_.key_names->items) names.emplace_back(name.value.text);
  }
  if (!names.empty() || dialect_ == FormatKind::kCanal) return std::nullopt;
  if (Verdict refusal = OpenKey(table)) return refusal;
  if (has_key_) names = key_.Names();
  return std::nullopt;
}

bool ChangeReader::SharesColumnWith(const ColumnsView& table) const {
  const auto is_column = [&](const Datum& item) { return table.columns.front().FindChild(item.key) != Column::kNone; };
  return std::ranges::any_of(envelope_.rows,
                             [&](const Datum& row) { return std::ranges::any_of(row.items, is_column); });
}

}  // namespace calve
