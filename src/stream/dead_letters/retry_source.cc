#include "stream/dead_letters/retry_source.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <map>
#include <ranges>

#include "stream/columns/inference.h"
#include "stream/commit/checkpoint_commit.h"
#include "stream/dead_letters/letter_format.h"
#include "stream/dead_letters/letters.h"
#include "stream/dead_letters/publish.h"
#include "stream/query/stream_query.h"
#include "table/rows/row_changes.h"
#include "table/scan.h"

namespace calve {
namespace {

// A table that is dropped and made again numbers its letters from 1.
std::string PositionName(const Table& letters) { return "dead-letters:" + letters.metadata().uuid; }

InputFormat WithOverrides(InputFormat format, const FormatOptions& given) {
  if (given.encoding == Encoding::kWindows1252) format.encoding = given.encoding;
  if (given.quote != '"') format.dialect.quote = given.quote;
  if (given.null_text) format.null_text = given.null_text;
  format.dialect.delimiter = given.delimiter.value_or(format.dialect.delimiter);
  format.short_rows |= given.short_rows;
  for (CellStyle& style : format.styles) {
    if (given.style.decimal != DecimalMark::kUnknown) style.decimal = given.style.decimal;
    if (given.style.dates != DateOrder::kUnknown) style.dates = given.style.dates;
  }
  return format;
}

class RetrySource final : public Source {
 public:
  RetrySource(const Table& table, FormatOptions overrides)
      : letters_(LetterTableOf(table)), overrides_(std::move(overrides)), last_(LastLetterNumber(letters_)) {}

  void BeginPass(PositionBook& positions) override {
    if (read_) return;
    const FilePosition* position = last_ > 0 ? positions.Find(PositionName(letters_)) : nullptr;
    read_ = position != nullptr ? position->lines : 0;
  }

  std::optional<Chunk> Next(bool stopping) override {
    if (stopping || !read_) return std::nullopt;
    while (window_.empty() && *read_ < last_) ReadWindow(*read_);
    if (window_.empty()) return std::nullopt;
    return std::move(window_.extract(window_.begin()).mapped());
  }

  bool ended() const override { return read_ >= last_ && window_.empty(); }

  void Rewind() override {
    read_.reset();
    window_.clear();
  }

 private:
  // A scan has no order, so letters are sorted a bounded number at a time.
  void ReadWindow(int64_t& read) {
    constexpr int64_t kWindowLetters = 20'000;
    constexpr size_t kWindowBytes = size_t{64} << 20;
    int64_t end = std::min(read + kWindowLetters, last_);
    size_t bytes = 0;
    ScanOptions options{.where = Format("number > {} AND number <= {}", read, end)};
    for (const Field& field : LetterSchema().fields) options.columns.push_back(field.name);
    Scan(letters_, options).Read([&](const Batch& rows) {
      for (int64_t row = 0; row < rows->num_rows(); ++row) {
        const auto number = At<int64_t>(*rows, kLetterNumber, row);
        if (number <= end) bytes += (window_[number] = ChunkAt(*rows, row)).size();
        for (; bytes > kWindowBytes && window_.size() > 1; window_.erase(std::prev(window_.end()))) {
          bytes -= window_.rbegin()->second.size();
          end = window_.rbegin()->first - 1;
        }
      }
    });
    read = end;
  }

  template <typename T>
  T At(const arrow::RecordBatch& rows, LetterColumn column, int64_t row) const {
    Value value = ValueAt(*rows.column(column), row);
    if (IsNull(value)) Fail(ErrorKind::kInvalid, "a row of {} has no {}", letters_.Label(), rows.column_name(column));
    return std::get<T>(std::move(value));
  }

  Chunk ChunkAt(const arrow::RecordBatch& rows, int64_t row) {
    if (auto text = At<std::string>(rows, kLetterFormat, row); !format_ || text != format_text_) {
      format_ = std::make_shared<InputFormat>(WithOverrides(FormatFromJson(text), overrides_));
      format_text_ = std::move(text);
    }
    auto origin =
        std::make_shared<Origin>(Origin{.name = At<std::string>(rows, kLetterSource, row), .format = format_});
    origin->taken.position() = {.bytes = At<int64_t>(rows, kLetterPosition, row),
                                .lines = At<int64_t>(rows, kLetterLine, row) - 1};
    Chunk chunk = ChunkOf(std::move(origin), At<std::string>(rows, kLetterRaw, row) + (format_->message ? "\n" : ""));
    chunk.completes = {.location = PositionName(letters_), .lines = At<int64_t>(rows, kLetterNumber, row)};
    return chunk;
  }

  Table letters_;
  FormatOptions overrides_;
  int64_t last_;
  std::optional<int64_t> read_;  // The last number that is in the window or has been handed out.
  std::map<int64_t, Chunk> window_;
  std::string format_text_;
  std::shared_ptr<const InputFormat> format_;
};

}  // namespace

std::unique_ptr<Source> OpenRetrySource(const Table& table, const FormatOptions& overrides) {
  return std::make_unique<RetrySource>(table, overrides);
}

void CompleteRetryOptions(const Table& table, IngestOptions& options) {
  for (const std::string& property : table.metadata().properties | std::views::keys) {
    if (!property.starts_with(kQueryPropertyPrefix)) continue;
    Fail(ErrorKind::kUsage,
         "{} is written by a query, which a retry would bypass. Mend the records and send them again", table.Label());
  }
  const auto noted = [&](std::string_view property) { return GetString(table.metadata().properties, property); };
  const auto noted_list = [&](std::string_view property) {
    return noted(property).empty() ? std::vector<std::string>() : Split(noted(property), ',');
  };
  const bool has_identifiers = !table.metadata().schema().identifier_field_ids.empty();
  if (!has_identifiers) options.key = noted_list(kKeyProperty);
  options.order_by = noted(kOrderByProperty);
  options.format.metadata = noted_list(kMetadataProperty);
  options.format.unavailable_value = noted(kUnavailableValueProperty);
  if ((!has_identifiers && options.key.empty()) || !options.order_by.empty() || options.retries_over_newer) return;
  Fail(ErrorKind::kUsage,
       "{} has a key and was loaded without --order-by, so a retried change would replace any later one to its row. "
       "--force retries all the same",
       table.Label());
}

Progress ProgressPastLetters(const Table& table) {
  const Table letters = table.PeekAtSibling(LetterTableName(table.name()));
  const int64_t last = LastLetterNumber(letters);
  if (last == 0) return {};
  StreamProgress retry{.committed_ms = table.runtime().clock->WallMillis()};
  retry.recent.push_back({.location = PositionName(letters), .lines = last});
  return {{std::string(kRetryStream), std::move(retry)}};
}

void DeleteRetriedLetters(const Table& table) {
  Table letters = LetterTableOf(table);
  if (!letters.exists()) return;
  const StreamProgress progress = TrustedProgress(table, std::string(kRetryStream));
  const int64_t last = Ledger().Find(table.storage(), progress, PositionName(letters)).lines;
  Commit(letters, DeleteWhere(ParsePredicate(Format("number <= {}", last), letters.metadata().schema())));
}

}  // namespace calve
