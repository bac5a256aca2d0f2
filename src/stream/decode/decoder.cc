#include "stream/decode/decoder.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <deque>

#include "base/limits.h"
#include "stream/decode/record_reader.h"
#include "stream/decode/typed_rows.h"
#include "stream/format/cells.h"
#include "stream/format/csv_rows.h"

namespace calve {
namespace {

Scalar ConstantOf(const std::optional<std::string>& text, std::string& scratch) {
  return text ? ReadCell(*text, {}, scratch) : Scalar();
}

bool IsTooLarge(const Chunk& chunk, RecordReader& reader) {
  return chunk.is_cut || (!chunk.rows && std::ssize(reader.Raw()) > ProcessLimits().record_bytes);
}

Verdict TeachRecord(const Chunk& chunk, RecordReader& reader, Inference& inference) {
  if (IsTooLarge(chunk, reader)) {
    return Refuse("the record is longer than the limit of {}, which --max-record-size raises",
                  FormatByteSize(ProcessLimits().record_bytes));
  }
  Datum record;
  if (Verdict refusal = reader.Parse(record)) return refusal;
  std::deque<std::string> scratch;
  for (const auto& [name, text] : chunk.origin->format->constants) {
    const auto is_named = [folded = MatchName(name)](const Datum& item) { return MatchName(item.key) == folded; };
    if (std::ranges::any_of(record.items, is_named)) continue;
    record.items.push_back({.value = ConstantOf(text, scratch.emplace_back()), .key = name});
  }
  return inference.Learn(record);
}

}  // namespace

Decoder::Decoder(int64_t most_cells) : most_cells_(most_cells) {}
Decoder::~Decoder() = default;

RecordReader& Decoder::Open(const Chunk& chunk, size_t from) {
  const Framing framing = chunk.origin->format->framing;
  std::unique_ptr<RecordReader>& reader = readers_[framing];
  if (!reader && framing == Framing::kCsv) reader = MakeCsvReader();
  if (!reader && framing == Framing::kTextLines) reader = MakeTextReader();
  if (!reader && framing == Framing::kRows) reader = MakeRowReader();
  if (!reader) reader = MakeJsonReader();
  reader->Open(chunk, from);
  return *reader;
}

bool Decoder::AppendRecord(const Chunk& chunk, RecordReader& reader) {
  if (IsTooLarge(chunk, reader) || !reader.Append(*root_)) return false;
  for (const auto& [name, text] : chunk.origin->format->constants) {
    const int32_t position = root_->column().FindChild(name);
    if (position == Column::kNone) return false;
    ColumnBuilder& column = root_->child(position);
    if (column.MoveTo(root_->length()) && !column.Append(ConstantOf(text, scratch_))) return false;
  }
  return root_->EndStruct();
}

Piece Decoder::Decode(const Chunk& chunk, const std::shared_ptr<const Layout>& layout, int64_t most_records) {
  Piece piece{.layout = layout};
  if (chunk.is_preamble) {
    piece.extent = {.size = chunk.size(), .lines = CountLineEnds(chunk.text)};
    return piece;
  }
  piece.rows = chunk.rows ? ProjectRows(chunk, *layout, most_records) : nullptr;
  if (piece.rows) {
    piece.records = piece.rows->num_rows();
    piece.extent = {.size = static_cast<size_t>(piece.records), .lines = piece.records};
    return piece;
  }

  if (layout != layout_) {
    root_ = std::make_unique<ColumnBuilder>(*layout, 0);
    layout_ = layout;
  }
  RecordReader& reader = Open(chunk, 0);
  for (int64_t cells = 0; reader.Next() && piece.records < most_records && cells < most_cells_; ++piece.records) {
    piece.misfit_follows = !AppendRecord(chunk, reader);
    if (piece.misfit_follows) break;
    cells += root_->width() + reader.nested_cells();
  }
  if (piece.misfit_follows) root_->Truncate(piece.records);
  if (piece.records > 0) piece.rows = root_->FinishBatch();
  piece.extent = {.size = reader.offset(), .lines = reader.lines()};
  // Blanks past the limit are no record, but must not be passed over: the line that they start goes on.
  if (chunk.is_cut) piece = {.layout = layout, .misfit_follows = true};
  return piece;
}

BadRecord Decoder::Teach(const Chunk& chunk, size_t from, int64_t most_records, Inference& inference) {
  RecordReader& reader = Open(chunk, from);
  reader.Next();
  Verdict verdict = TeachRecord(chunk, reader, inference);
  BadRecord misfit{.is_too_large = IsTooLarge(chunk, reader)};
  if (!misfit.is_too_large) misfit.raw = reader.Raw();
  bool has_more = reader.Next();
  misfit.extent = {.size = reader.offset() - from, .lines = reader.lines()};
  for (int64_t taught = 1; !verdict && has_more && taught < most_records; ++taught, has_more = reader.Next()) {
    if (TeachRecord(chunk, reader, inference)) break;
  }
  misfit.refusal = std::move(verdict).value_or(Refusal{
      .reason =
          "the record repeats a map key, has a number that a variant cannot hold exactly, or has more values than "
          "--max-record-size allows"});
  return misfit;
}

}  // namespace calve
