#include <optional>

#include "base/limits.h"
#include "stream/decode/decoder.h"
#include "stream/decode/json_row_parser.h"

namespace calve {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// Walks the records of JSON Lines, passing over blank lines.
class LineCursor {
 public:
  explicit LineCursor(std::string_view text) : rest_(text) { SkipBlankLines(); }

  bool done() const { return rest_.empty(); }
  std::string_view record() const { return record_; }
  bool is_too_long() const { return std::ssize(record_) > ProcessLimits().record_bytes; }
  const char* position() const { return rest_.data(); }
  int64_t lines() const { return lines_; }

  void Next() {
    SkipLine();
    SkipBlankLines();
  }

 private:
  void SkipLine() {
    lines_ += line_bytes_ < rest_.size() ? 1 : 0;
    rest_.remove_prefix(std::min(line_bytes_ + 1, rest_.size()));
  }

  void SkipBlankLines() {
    for (; !rest_.empty(); SkipLine()) {
      line_bytes_ = std::min(rest_.find('\n'), rest_.size());
      record_ = rest_.substr(0, line_bytes_);
      if (record_.ends_with('\r')) record_.remove_suffix(1);
      if (record_.starts_with('{')) return;
      if (record_.starts_with(kByteOrderMark)) record_.remove_prefix(kByteOrderMark.size());
      if (!Trim(record_).empty() || is_too_long()) return;
    }
  }

  std::string_view rest_;
  std::string_view record_;
  size_t line_bytes_ = 0;
  int64_t lines_ = 0;
};

class JsonDecoder final : public Decoder {
 public:
  explicit JsonDecoder(int64_t most_cells) : most_cells_(most_cells) {}

  Piece Decode(const Chunk& chunk, const std::shared_ptr<const Layout>& layout, int64_t most_records) override {
    if (layout != layout_) {
      root_ = std::make_unique<ColumnBuilder>(*layout, 0);
      layout_ = layout;
    }
    Piece piece{.layout = layout};
    LineCursor cursor(chunk.text);
    for (int64_t cells = 0; !cursor.done() && piece.records < most_records && cells < most_cells_; cursor.Next()) {
      if (cursor.is_too_long() || !rows_.Append(cursor.record(), *root_)) {
        root_->Truncate(piece.records);
        piece.misfit_follows = true;
        break;
      }
      ++piece.records;
      cells += rows_.cells();
    }
    piece.rows = root_->FinishBatch();
    piece.bytes = cursor.position() - chunk.text.data();
    piece.lines = cursor.lines();
    return piece;
  }

  std::optional<std::string> Teach(const Chunk& chunk, size_t from, int64_t most_records,
                                   Inference& inference) override {
    LineCursor cursor(chunk.text.substr(from));
    for (int64_t taught = 0; !cursor.done() && taught < most_records; ++taught, cursor.Next()) {
      std::optional<std::string> refusal =
          cursor.is_too_long() ? Format("the record is longer than the limit of {}, which --max-record-size raises",
                                        FormatByteSize(ProcessLimits().record_bytes))
                               : tree_.Parse(cursor.record());
      if (!refusal) refusal = inference.Learn(tree_.root());
      if (refusal) return taught == 0 ? refusal : std::nullopt;
    }
    return std::nullopt;
  }

 private:
  int64_t most_cells_;
  std::shared_ptr<const Layout> layout_;
  std::unique_ptr<ColumnBuilder> root_;
  JsonRowParser rows_;
  JsonTreeParser tree_;
};

}  // namespace

std::unique_ptr<Decoder> MakeJsonDecoder(int64_t most_cells) { return std::make_unique<JsonDecoder>(most_cells); }

}  // namespace calve
