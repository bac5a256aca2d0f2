#include <algorithm>
#include <deque>

#include "stream/decode/record_reader.h"
#include "stream/format/cells.h"
#include "stream/format/csv_rows.h"
#include "stream/format/encoding.h"

namespace calve {
namespace {

class CsvReader final : public RecordReader {
 public:
  void Open(const Chunk& chunk, size_t from) override {
    text_ = chunk.text;
    format_ = chunk.origin->format.get();
    positions_.clear();
    next_ = from;
    next_lines_ = 0;
  }

  bool Next() override {
    while (true) {
      MoveTo(next_, next_lines_);
      if (next_ == text_.size()) return false;
      SplitCsvRow(text_.substr(next_), format_->dialect, row_);
      raw_ = row_.text;
      next_ += row_.bytes;
      next_lines_ += row_.lines;
      if (!row_.is_empty() && !RepeatsHeader()) return true;
    }
  }

  std::string_view Raw() override { return raw_; }

  bool Append(ColumnBuilder& root) override {
    if (!Recode() || row_.fault != CsvFault::kNone || !HasRightWidth()) return false;
    if (positions_.empty()) {
      for (const std::string& name : format_->names) positions_.push_back(root.column().FindChild(name));
    }
    for (size_t index = 0; index < std::min(positions_.size(), row_.cells.size()); ++index) {
      if (positions_[index] == Column::kNone) return false;
      ColumnBuilder& column = root.child(positions_[index]);
      if (!column.MoveTo(root.length()) || !AppendCell(index, column)) return false;
    }
    return true;
  }

  Verdict Parse(Datum& record) override {
    if (!Recode()) return RefuseEncoding(raw_, format_->encoding);
    if (row_.fault != CsvFault::kNone) {
      return Refuse("{}: {}. If quotes are ordinary text here, give --quote none",
                    row_.fault == CsvFault::kOpenQuote ? "a quote is never closed" : "text follows a closing quote",
                    Quote(raw_));
    }
    if (!HasRightWidth()) {
      const bool is_short = row_.cells.size() < format_->names.size();
      return Refuse("the row has {}, not {}, when split at {}: {}. {}", Plural(std::ssize(row_.cells), "cell"),
                    format_->names.size(), Quote({&format_->dialect.delimiter, 1}), Quote(raw_),
                    is_short ? "--short-rows takes the missing cells for nulls"
                             : "If the file's layout was misjudged, give --delimiter or --skip-lines");
    }
    texts_.clear();
    record = {.value = {.kind = DatumKind::kObject}};
    for (size_t index = 0; index < std::min(format_->names.size(), row_.cells.size()); ++index) {
      std::string& unquoted = texts_.emplace_back();
      record.items.push_back({.value = ScalarAt(index, unquoted, texts_.emplace_back()), .key = format_->names[index]});
    }
    return std::nullopt;
  }

 private:
  // With one column, such a row may well be a value.
  bool RepeatsHeader() const {
    return format_->names.size() > 1 && raw_.ends_with(format_->header) && !format_->header.empty() &&
           (raw_.size() == format_->header.size() ||
            raw_.substr(0, raw_.size() - format_->header.size()) == kByteOrderMark);
  }

  bool Recode() {
    const std::optional<std::string_view> text = ToUtf8(raw_, format_->encoding, recoded_);
    if (text && text->data() != raw_.data()) SplitCsvRow(*text, format_->dialect, row_);
    return text.has_value();
  }

  // Spreadsheets leave empty cells past the last column.
  bool HasRightWidth() const {
    if (row_.cells.size() < format_->names.size()) return format_->short_rows;
    return std::ranges::all_of(std::span(row_.cells).subspan(format_->names.size()),
                               [](const CsvCell& cell) { return Trim(cell.text).empty(); });
  }

  bool IsNullCell(const CsvCell& cell) const {
    return !cell.quoted && (cell.text.empty() || cell.text == format_->null_text);
  }

  Scalar ScalarAt(size_t index, std::string& unquoted, std::string& scratch) const {
    const CsvCell& cell = row_.cells[index];
    if (IsNullCell(cell)) return {};
    if (cell.text.empty()) return {.kind = DatumKind::kBlank, .spelling = ""};
    return ReadCell(cell.Value(format_->dialect.quote.value_or('"'), unquoted), format_->styles[index], scratch);
  }

  bool AppendCell(size_t index, ColumnBuilder& column) {
    const CsvCell& cell = row_.cells[index];
    if (IsNullCell(cell)) return column.Append({});
    if (column.shortcut() == Shortcut::kString && !cell.has_doubled_quotes) {
      column.AppendBytes(cell.text);
      return true;
    }
    if (column.shortcut() == Shortcut::kLong && column.AppendInteger(cell.text)) return true;
    if (column.shortcut() == Shortcut::kTimestamp && column.AppendTimestamp(cell.text)) return true;
    return column.Append(ScalarAt(index, unquoted_, scratch_));
  }

  std::string_view text_;
  const InputFormat* format_ = nullptr;
  std::vector<int32_t> positions_;
  size_t next_ = 0;
  int64_t next_lines_ = 0;
  CsvRow row_;
  std::string_view raw_;
  std::string recoded_;
  std::string unquoted_;
  std::string scratch_;
  std::deque<std::string> texts_;
};

}  // namespace

std::unique_ptr<RecordReader> MakeCsvReader() { return std::make_unique<CsvReader>(); }

}  // namespace calve
