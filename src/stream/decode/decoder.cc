#include "stream/decode/decoder.h"

#include <arrow/record_batch.h>

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "data/row_filter.h"
#include "stream/decode/record_reader.h"
#include "stream/decode/row_decoder.h"
#include "stream/decode/typed_rows.h"
#include "stream/format/csv_rows.h"
#include "stream/source/kept_message.h"

namespace calve {
namespace {

bool IsTooLarge(const Chunk& chunk, RecordReader& reader) {
  return chunk.is_cut || (!chunk.rows && std::ssize(reader.Raw()) > ProcessLimits().record_bytes);
}

FormatKind KindOf(const Chunk& chunk, const FormatOptions& options) {
  const InputFormat& input = *chunk.origin->format;
  const FormatKind kind = input.kind.value_or(options.kind);
  if (input.framing == Framing::kMessages &&
      (kind == FormatKind::kCsv || kind == FormatKind::kParquet || kind == FormatKind::kOrc)) {
    Fail(ErrorKind::kUsage, "{}: messages cannot be CSV, Parquet or ORC", chunk.origin->name);
  }
  return kind;
}

// What a retry needs to decode the record as this run would.
std::shared_ptr<const InputFormat> LetterFormat(const Chunk& chunk, FormatKind kind, RecordReader& reader) {
  const std::optional<RawRecord> record = reader.Payload();
  if (!record && !chunk.rows) return chunk.origin->format;
  auto format = std::make_shared<InputFormat>(*chunk.origin->format);
  format->kind = record ? kind : FormatKind::kJson;
  if (record && record->message != nullptr) {
    format->message = std::make_shared<KeptMessage>(KeptMessage::Of(*record->partition, *record->message));
  }
  return format;
}

// For the first rows of the chunk, which are `rows`. Those that are deletes are taken out.
std::shared_ptr<const Changes> ChangesOfRows(const Chunk& chunk, const Layout& layout, Batch& rows) {
  if (layout.keying.names.empty()) return nullptr;
  auto changes = std::make_shared<Changes>(EmptyChanges(layout));
  changes->kinds.assign(rows->num_rows(), ChangeKind::kUpsert);
  if (!chunk.deletes) return changes;
  std::vector<uint8_t> stays(rows->num_rows(), 1);
  std::vector<uint8_t> goes(rows->num_rows(), 0);
  for (size_t row = 0; row < stays.size(); ++row) {
    if (!chunk.IsDelete(row)) continue;
    changes->kinds[row] = ChangeKind::kDelete;
    std::swap(stays[row], goes[row]);
  }
  const auto keep = [&](const auto& marks) {
    return std::ranges::contains(marks, 1) ? KeepRows(rows, marks) : nullptr;
  };
  changes->partial = keep(goes);
  rows = keep(stays);
  return changes;
}

}  // namespace

Decoder::Decoder(int64_t most_cells) : most_cells_(most_cells) {}
Decoder::~Decoder() = default;

RecordReader& Decoder::Open(const Chunk& chunk, size_t from, const FormatOptions& options) {
  const Framing framing = chunk.origin->format->framing;
  std::unique_ptr<RecordReader>& reader = readers_[framing];
  if (!reader && framing == Framing::kCsv) reader = MakeCsvReader();
  if (!reader && framing == Framing::kTextLines) reader = MakeTextReader();
  if (!reader && framing == Framing::kRows) reader = MakeRowReader();
  if (!reader && framing == Framing::kMessages) reader = MakeMessageReader(options);
  if (!reader) reader = MakeJsonReader();
  reader->Open(chunk, from);
  if (!rows_) rows_ = std::make_unique<RowDecoder>(options);
  rows_->Begin(*chunk.origin->format, KindOf(chunk, options));
  return *reader;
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
    piece.changes = ChangesOfRows(chunk, *layout, piece.rows);
    piece.extent = {.size = static_cast<size_t>(piece.records), .lines = piece.records};
    return piece;
  }

  RecordReader& reader = Open(chunk, 0, *layout->format);
  PieceBuilder& builder = rows_->BeginPiece(layout);
  for (int64_t cells = 0; reader.Next() && piece.records < most_records && cells < most_cells_; ++piece.records) {
    piece.misfit_follows = IsTooLarge(chunk, reader) ||
                           !(chunk.IsDelete(piece.records) ? rows_->AppendDelete(reader) : rows_->Append(reader));
    if (piece.misfit_follows) break;
    cells += rows_->cells();
    piece.records += rows_->AppendUsualRows(reader, most_records - piece.records - 1, most_cells_ - cells);
    cells += rows_->cells();
  }
  piece.changes = builder.FinishChanges();
  piece.rows = builder.FinishRows();
  piece.extent = {.size = reader.offset(), .lines = reader.lines()};
  // Blanks past the limit are no record, but must not be passed over: the line that they start goes on.
  if (chunk.is_cut) piece = {.layout = layout, .misfit_follows = true};
  return piece;
}

BadRecord Decoder::Teach(const Chunk& chunk, size_t from, int64_t most_records, Inference& inference) {
  const FormatOptions& options = inference.view().format;
  RecordReader& reader = Open(chunk, from, options);
  const auto teach = [&] {
    if (!IsTooLarge(chunk, reader)) return rows_->Teach(reader, inference);
    return Refuse("the record is longer than the limit of {}, which --max-record-size raises",
                  FormatByteSize(ProcessLimits().record_bytes));
  };
  reader.Next();
  Verdict verdict = teach();
  // A message is whole in memory, whatever its size.
  BadRecord misfit{.is_too_large = IsTooLarge(chunk, reader) && chunk.origin->format->framing != Framing::kMessages};
  if (!misfit.is_too_large) misfit.raw = reader.Raw();
  misfit.is_too_large |= chunk.IsDelete(from);  // As a dead letter, it would come back as a row.
  misfit.format = misfit.is_too_large ? chunk.origin->format : LetterFormat(chunk, KindOf(chunk, options), reader);
  bool has_more = reader.Next();
  misfit.extent = {.size = reader.offset() - from, .lines = reader.lines()};
  for (int64_t taught = 1; !verdict && has_more && taught < most_records; ++taught, has_more = reader.Next()) {
    if (chunk.IsDelete(reader.offset()) || teach()) break;
  }
  misfit.refusal = std::move(verdict).value_or(Refusal{
      .reason =
          "the record repeats a map key, has a number that a variant cannot hold exactly, or has more values than "
          "--max-record-size allows"});
  return misfit;
}

}  // namespace calve
