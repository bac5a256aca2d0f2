#pragma once

#include <memory>
#include <optional>

#include "stream/cdc/change_reader.h"
#include "stream/cdc/quick_debezium.h"
#include "stream/decode/piece_builder.h"
#include "stream/decode/record_reader.h"

namespace calve {

// Takes one record of any kind into a piece, or teaches it to the schema. It tries the quick ways first.
class RowDecoder {
 public:
  explicit RowDecoder(const FormatOptions& options) : changes_(options) {}

  // For the records of one chunk. `input` outlives them.
  void Begin(const InputFormat& input, FormatKind format);
  PieceBuilder& BeginPiece(const std::shared_ptr<const Layout>& layout);

  // False, with nothing appended, if the record does not fit.
  bool Append(RecordReader& reader);

  // The same for a row that stands for the delete of its key.
  bool AppendDelete(RecordReader& reader);

  // As RecordReader::AppendUsualRows. It takes no more once they fill `most_cells` slots.
  int64_t AppendUsualRows(RecordReader& reader, int64_t most_rows, int64_t most_cells);

  // The slots that the last of those calls took.
  int64_t cells() const { return cells_; }

  // Changes nothing if the record is bad. A record that needs a key where there is none is a kUsage error.
  Verdict Teach(RecordReader& reader, Inference& inference);

 private:
  bool AppendAnyWay(RecordReader& reader);
  bool AppendPlain(RecordReader& reader);
  bool AppendQuickly(const RawRecord& record);
  bool AppendChanges();
  bool AppendRow(SpelledChange::Span row, ColumnBuilder& root);
  bool AppendMetadata(ColumnBuilder& root);

  // In row_teaching.cc.
  Verdict TeachPlain(RecordReader& reader, const std::optional<RawRecord>& raw, Inference& inference);
  Verdict TeachChanges(bool is_message, Inference& inference);
  Verdict TeachKey(Inference& inference);
  Verdict TeachRow(Datum& row, bool is_whole, bool has_metadata, bool is_message, Inference& inference);

  ChangeReader changes_;
  QuickDebezium quick_;
  JsonRowParser rows_;
  JsonTreeParser row_tree_;
  JsonTreeParser metadata_tree_;
  std::optional<PieceBuilder> piece_;
  std::shared_ptr<const SourceType> followed_type_;  // The layout is known to have its columns.

  const InputFormat* input_ = nullptr;
  FormatKind format_ = FormatKind::kAuto;
  bool quick_fits_layout_ = false;
  int64_t cells_ = 0;

  // The ways that the last record suggests for the next.
  bool tries_plain_ = true;
  bool tries_quick_ = true;
};

}  // namespace calve
