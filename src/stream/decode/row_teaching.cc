// The slow way of RowDecoder, which changes the columns or says what is wrong.
#include <algorithm>
#include <deque>
#include <utility>

#include "base/error.h"
#include "stream/decode/row_decoder.h"
#include "stream/format/cells.h"

namespace calve {
namespace {

Verdict CheckPatch(const Datum& row, const Patch& patch, const ColumnsView& table) {
  for (const int32_t index : table.columns.front().children) {
    const Field& field = table.columns[index].rule.field;
    const Datum* given = FindByName(row, field.name);
    if (patch.MustGive(field) &&
        (given != nullptr ? given->value.kind == DatumKind::kNull : IsNull(field.write_default))) {
      return Refuse("column {} is required, but the update has no value for it", Quote(field.name));
    }
  }
  return std::nullopt;
}

}  // namespace

Verdict RowDecoder::Teach(RecordReader& reader, Inference& inference) {
  const std::optional<RawRecord> raw = reader.Payload();
  if (raw) {
    if (Verdict refusal = changes_.Open(*raw, format_, inference.view())) return refusal;
  }
  return inference.AllOrNothing([&] {
    return !raw || changes_.is_plain() ? TeachPlain(reader, raw, inference)
                                       : TeachChanges(raw->message != nullptr, inference);
  });
}

Verdict RowDecoder::TeachPlain(RecordReader& reader, const std::optional<RawRecord>& raw, Inference& inference) {
  Datum parsed;
  Datum* record = raw ? changes_.plain_tree() : nullptr;
  if (record == nullptr) {
    if (Verdict refusal = reader.Parse(parsed)) return refusal;
    record = &parsed;
  }
  if (record->value.kind != DatumKind::kObject) return inference.Learn(*record);
  const bool has_metadata = raw && !changes_.metadata().empty();
  if (has_metadata) {
    if (Verdict refusal = changes_.metadata().Write(*raw, *raw->value, RowAction::kNone, inference.view()))
      return refusal;
  }
  return TeachRow(*record, true, has_metadata, raw && raw->message != nullptr, inference);
}

Verdict RowDecoder::TeachChanges(bool is_message, Inference& inference) {
  if (Verdict refusal = TeachKey(inference)) return refusal;
  if (changes_.has_rows() && !changes_.source_table().empty()) inference.NoteSourceTable(changes_.source_table());
  if (const auto& type = changes_.row_type()) {
    if (Verdict refusal = inference.Follow(type->field.type.fields)) return refusal;
  }
  if (Verdict refusal = changes_.Spell(inference.view())) return refusal;
  const auto teach = [&](SpelledChange::Span row, bool is_whole) -> Verdict {
    if (std::optional<std::string> fault = row_tree_.Parse(changes_.Text(row)))
      return Refusal{.reason = *std::move(fault)};
    return TeachRow(row_tree_.root(), is_whole, !changes_.metadata().empty(), is_message, inference);
  };
  for (const SpelledChange& change : changes_.changes()) {
    if (change.kind == ChangeKind::kTruncate) continue;
    if (Verdict refusal = teach(change.row, change.kind == ChangeKind::kUpsert)) return refusal;
    if (change.kind == ChangeKind::kPatch) {
      if (Verdict refusal = CheckPatch(row_tree_.root(), change.patch, inference.view())) return refusal;
    }
    if (Verdict refusal = change.old_key ? teach(*change.old_key, false) : std::nullopt) return refusal;
  }
  return std::nullopt;
}

Verdict RowDecoder::TeachKey(Inference& inference) {
  const ColumnsView table = inference.view();
  const RowAction action = changes_.action();
  if (table.format.images) return std::nullopt;
  if (action == RowAction::kNone && !(changes_.is_tombstone() && table.keying.enveloped)) return std::nullopt;
  std::vector<std::string> names = table.keying.names;
  if (action == RowAction::kTruncate && table.keying.is_fresh && names.empty()) return std::nullopt;
  if (names.empty()) {
    // One stray message must not turn a table of plain records into a keyed one, nor stop its stream for good.
    if (!IsEnvelope(format_) && !table.keying.enveloped && !table.keying.is_fresh &&
        !changes_.SharesColumnWith(table)) {
      return Refuse("the record is a change event, and the table holds other records. --format json takes it as it is");
    }
    if (Verdict refusal = changes_.FindKeyNames(table, names)) return refusal;
    if (names.empty() && changes_.is_tombstone()) return std::nullopt;
  }
  if (names.empty()) {
    Fail(ErrorKind::kUsage,
         "the records are change events, but neither they nor the table name a key. Give --key COLUMN,... to apply "
         "them, or --format json to store them as they are");
  }
  return inference.UseEnvelopes(names);
}

Verdict RowDecoder::TeachRow(Datum& row, bool is_whole, bool has_metadata, bool is_message, Inference& inference) {
  std::deque<std::string> scratch;
  for (const auto& [name, text] : input_->constants) {
    if (FindByName(row, name) != nullptr) continue;
    row.items.push_back({.value = text ? ReadCell(*text, {}, scratch.emplace_back()) : Scalar(), .key = name});
  }
  if (has_metadata) {
    // The row's own columns come first.
    if (Verdict refusal = inference.LearnPart(row)) return refusal;
    if (Verdict refusal = is_message ? inference.Follow(changes_.metadata().message_fields()) : std::nullopt)
      return refusal;
    if (std::optional<std::string> fault = metadata_tree_.Parse(changes_.metadata().text())) {
      return Refusal{.reason = *std::move(fault)};
    }
    row.items.append_range(metadata_tree_.root().items);
  }
  if (Verdict refusal = inference.CheckKey(row)) return refusal;
  return is_whole ? inference.Learn(row) : inference.LearnPart(row);
}

}  // namespace calve
