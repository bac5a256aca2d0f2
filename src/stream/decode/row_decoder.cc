#include "stream/decode/row_decoder.h"

#include <algorithm>
#include <utility>

namespace calve {

void RowDecoder::Begin(const InputFormat& input, FormatKind format) {
  input_ = &input;
  format_ = format;
  const bool is_one_column =
      input.framing == Framing::kMessages && (format == FormatKind::kText || format == FormatKind::kBinary);
  tries_plain_ = !IsEnvelope(format) && !is_one_column;
  tries_quick_ = true;
}

PieceBuilder& RowDecoder::BeginPiece(const std::shared_ptr<const Layout>& layout) {
  if (!piece_ || piece_->layout() != layout) {
    piece_.emplace(layout);
    followed_type_.reset();
    quick_fits_layout_ = layout->keying.is_bound() && quick_.Prepare(*layout);
  }
  return *piece_;
}

bool RowDecoder::Append(RecordReader& reader) {
  cells_ = piece_->rows().width();
  const bool fits = AppendAnyWay(reader);
  fits ? piece_->Keep() : piece_->TakeBack();
  return fits;
}

bool RowDecoder::AppendDelete(RecordReader& reader) {
  cells_ = piece_->rows().width();
  const bool fits =
      piece_->layout()->keying.is_bound() && reader.Append(piece_->partial()) && piece_->EndDelete(*input_);
  fits ? piece_->Keep() : piece_->TakeBack();
  return fits;
}

int64_t RowDecoder::AppendUsualRows(RecordReader& reader, int64_t most_rows, int64_t most_cells) {
  cells_ = 0;
  if (!tries_plain_ || !piece_->TakesBareRows(*input_) || !changes_.metadata().empty()) return 0;
  ColumnBuilder& rows = piece_->rows();
  const int64_t count = reader.AppendUsualRows(rows, std::min(most_rows, most_cells / rows.width()));
  piece_->Keep();
  cells_ = count * rows.width();
  return count;
}

bool RowDecoder::AppendAnyWay(RecordReader& reader) {
  if (tries_plain_) [[likely]] {
    if (AppendPlain(reader)) return true;
    piece_->TakeBack();
  }
  const std::optional<RawRecord> record = reader.Payload();
  if (!record) return false;
  const bool may_be_debezium =
      format_ == FormatKind::kDebezium || format_ == FormatKind::kAuto || format_ == FormatKind::kAvro;
  if (tries_quick_ && quick_fits_layout_ && may_be_debezium && record->value) {
    if (AppendQuickly(*record)) {
      tries_plain_ = false;
      return true;
    }
    piece_->TakeBack();
  }
  if (changes_.Open(*record, format_, piece_->layout()->view())) return false;
  if (changes_.is_plain()) return !std::exchange(tries_plain_, true) && AppendPlain(reader);
  if (!AppendChanges()) return false;
  if (!changes_.is_tombstone()) tries_plain_ = false;
  if (changes_.action() != RowAction::kNone && changes_.action() != RowAction::kDelete) {
    tries_quick_ = !changes_.row_type() && !changes_.has_respelled();
  }
  return true;
}

bool RowDecoder::AppendPlain(RecordReader& reader) {
  if (!reader.Append(piece_->rows())) return false;
  cells_ += reader.nested_cells();
  if (MetadataWriter& metadata = changes_.metadata(); !metadata.empty()) [[unlikely]] {
    const std::optional<RawRecord> record = reader.Payload();
    if (record && (metadata.Write(*record, *record->value, RowAction::kNone, piece_->layout()->view()) ||
                   !AppendMetadata(piece_->rows()))) {
      return false;
    }
  }
  return piece_->EndUpsert(*input_);
}

bool RowDecoder::AppendQuickly(const RawRecord& record) {
  const RowAction action = quick_.Append(*record.value, changes_.placeholder(), *piece_);
  if (action == RowAction::kNone) return false;
  cells_ += quick_.cells();
  const bool deletes = action == RowAction::kDelete;
  if (MetadataWriter& metadata = changes_.metadata(); !metadata.empty()) {
    if (metadata.Write(record, *record.value, action, piece_->layout()->view()) ||
        !AppendMetadata(deletes ? piece_->partial() : piece_->rows())) {
      return false;
    }
  }
  return deletes ? piece_->EndDelete(*input_) : piece_->EndUpsert(*input_);
}

bool RowDecoder::AppendChanges() {
  const Layout& layout = *piece_->layout();
  const bool is_keyed = !layout.keying.names.empty();
  if (changes_.action() != RowAction::kNone && !(is_keyed && layout.keying.enveloped) && !layout.format->images) {
    // There is nothing to truncate in a table that has no rows yet.
    return changes_.action() == RowAction::kTruncate && layout.keying.is_fresh && !is_keyed;
  }
  if (changes_.is_tombstone() && layout.keying.enveloped && !is_keyed) {
    std::vector<std::string> names;
    return !changes_.FindKeyNames(layout.view(), names) && names.empty();
  }
  if (const std::string& known = layout.keying.source_table; changes_.has_rows() && !changes_.source_table().empty() &&
                                                             changes_.source_table() != known &&
                                                             known != Keying::kSeveralTables) {
    return false;
  }
  if (const auto& type = changes_.row_type(); type && type != followed_type_) {
    if (!HasColumnsFor(layout.columns, type->field.type.fields)) return false;
    followed_type_ = type;
  }
  if (changes_.Spell(layout.view())) return false;
  for (const SpelledChange& change : changes_.changes()) {
    bool fits = true;
    if (change.kind == ChangeKind::kTruncate) {
      piece_->AddTruncate();
    } else if (change.kind == ChangeKind::kUpsert) {
      fits = AppendRow(change.row, piece_->rows()) && piece_->EndUpsert(*input_);
    } else if (change.kind == ChangeKind::kDelete) {
      fits = AppendRow(change.row, piece_->partial()) && piece_->EndDelete(*input_);
    } else {
      fits = AppendRow(change.row, piece_->partial()) &&
             (!change.old_key || AppendRow(*change.old_key, piece_->old_key())) &&
             piece_->EndPatch(*input_, change.patch, change.old_key.has_value());
    }
    if (!fits) return false;
  }
  return true;
}

bool RowDecoder::AppendRow(SpelledChange::Span row, ColumnBuilder& root) {
  if (!rows_.Append(changes_.Text(row), root)) return false;
  cells_ += root.width() + rows_.cells();
  return changes_.metadata().empty() || AppendMetadata(root);
}

bool RowDecoder::AppendMetadata(ColumnBuilder& root) { return rows_.Append(changes_.metadata().text(), root); }

}  // namespace calve
