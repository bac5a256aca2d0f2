// The formats whose records are found without reading them: JSON, and lines of text.
#include <algorithm>

#include "base/limits.h"
#include "stream/decode/flat_object.h"
#include "stream/decode/json_row_parser.h"
#include "stream/decode/record_reader.h"
#include "stream/format/encoding.h"
#include "stream/format/framing.h"

namespace calve {
namespace {

class SpanReader : public RecordReader {
 public:
  void Open(const Chunk& chunk, size_t from) override {
    text_ = chunk.text;
    format_ = chunk.origin->format.get();
    next_ = from;
    next_lines_ = 0;
  }

  std::string_view Raw() override { return record_; }

 protected:
  const InputFormat& format() const { return *format_; }

  bool NextLine() {
    MoveTo(next_, next_lines_);
    if (next_ == text_.size()) return false;
    const size_t end = std::min(text_.find(format_->newline, next_), text_.size());
    record_ = text_.substr(next_, end - next_);
    if (record_.ends_with('\r')) record_.remove_suffix(1);
    next_lines_ += end < text_.size() ? 1 : 0;
    next_ = std::min(end + 1, text_.size());
    return true;
  }

  std::string_view rest() const { return text_.substr(next_); }
  void PassLine(size_t size) {
    next_ += size;
    ++next_lines_;
  }

  bool NextDocument() {
    const JsonSpan document = FindJsonDocument(rest());
    record_ = rest().substr(document.begin, document.end - document.begin);
    MoveTo(next_ + document.begin,
           next_lines_ + std::ranges::count(rest().substr(0, document.begin), format_->newline));
    next_ += document.end;
    next_lines_ = lines() + std::ranges::count(record_, format_->newline);
    return !record_.empty();
  }

  std::optional<std::string_view> Utf8() { return ToUtf8(record_, format_->encoding, recoded_); }

 private:
  std::string_view text_;
  const InputFormat* format_ = nullptr;
  std::string_view record_;
  std::string recoded_;
  size_t next_ = 0;
  int64_t next_lines_ = 0;
};

class JsonReader final : public SpanReader {
 public:
  bool Next() override {
    if (format().framing == Framing::kJsonDocuments) return NextDocument();
    while (NextLine()) {
      if (Raw().starts_with('{') || !Trim(Unmarked(Raw())).empty()) return true;
    }
    return false;
  }

  std::optional<RawRecord> Payload() override { return RawRecord{.value = Json()}; }

  bool Append(ColumnBuilder& root) override { return rows_.Append(Json(), root); }
  int64_t nested_cells() const override { return rows_.cells(); }

  // Flat objects that fill their line. Reading one finds its end, so the line's is not searched for first.
  int64_t AppendUsualRows(ColumnBuilder& root, int64_t most) override {
    if (format().framing != Framing::kJsonLines || format().encoding != Encoding::kUtf8 || !flat_.IsWorthATry())
      return 0;
    const auto longest = static_cast<size_t>(ProcessLimits().record_bytes);
    int64_t count = 0;
    for (; count < most; ++count) {
      const std::string_view text = rest().substr(0, longest);
      const size_t size = AppendLeadingFlatObject(text, root);
      if (size == 0) break;
      if (!text.substr(size).starts_with(format().newline) || !root.EndStruct()) {
        root.Truncate(root.length());
        break;
      }
      PassLine(size + 1);
    }
    if (count > 0) flat_.NoteTaken();
    return count;
  }

  Verdict Parse(Datum& record) override {
    if (std::optional<std::string> fault = tree_.Parse(Json())) {
      return Refuse("{}{}", *fault, Trim(Json()).starts_with('{') ? "" : ". If the input is not JSON, give --format");
    }
    record = std::move(tree_.root());
    return std::nullopt;
  }

 private:
  // Files that were joined have marks in their middle.
  static std::string_view Unmarked(std::string_view line) {
    return line.substr(line.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
  }

  // The parser checks UTF-8 by itself.
  std::string_view Json() { return Unmarked(format().encoding == Encoding::kUtf8 ? Raw() : Utf8().value_or(Raw())); }

  JsonRowParser rows_;
  FlatOdds flat_;
  JsonTreeParser tree_;
};

class TextReader final : public SpanReader {
 public:
  bool Next() override { return NextLine(); }

  bool Append(ColumnBuilder& root) override {
    const int32_t position = root.column().FindChild(kLineColumn);
    const std::optional<std::string_view> line = Utf8();
    return line && position != Column::kNone && root.child(position).MoveTo(root.length()) &&
           root.child(position).Append({.kind = DatumKind::kString, .text = *line});
  }

  Verdict Parse(Datum& record) override {
    const std::optional<std::string_view> line = Utf8();
    if (!line) return RefuseEncoding(Raw(), format().encoding);
    record = {.value = {.kind = DatumKind::kObject}};
    record.items.push_back({.value = {.kind = DatumKind::kString, .text = *line}, .key = kLineColumn});
    return std::nullopt;
  }
};

}  // namespace

Verdict RefuseEncoding(std::string_view record, Encoding encoding) {
  return Refuse("the line is not valid {}: {}. --encoding names the right one",
                encoding == Encoding::kUtf8 ? "UTF-8" : "UTF-8 or Windows-1252", Quote(record));
}

std::unique_ptr<RecordReader> MakeJsonReader() { return std::make_unique<JsonReader>(); }
std::unique_ptr<RecordReader> MakeTextReader() { return std::make_unique<TextReader>(); }

}  // namespace calve
