#pragma once

#include <arrow/buffer_builder.h>

#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/usual_number.h"
#include "base/usual_timestamp.h"
#include "data/arrow_schema.h"
#include "data/arrow_status.h"
#include "stream/columns/convert.h"
#include "stream/columns/key_order.h"
#include "stream/columns/key_table.h"

namespace calve {

// The commonest kinds of column, for which readers have a quick way beside Append().
enum class Shortcut : uint8_t { kNone, kString, kLong, kDouble, kBoolean, kDate, kTimestamp };

// Builds one column, and those in it, straight into Arrow buffers. A row that a record leaves out is not touched: it is
// filled with null when a later row comes or the batch ends.
class ColumnBuilder {
 public:
  // The layout outlives the builder.
  ColumnBuilder(const Layout& layout, int32_t index);

  const ColumnRule& rule() const { return column_->rule; }
  Shortcut shortcut() const { return shortcut_; }
  int64_t length() const { return length_; }
  ColumnBuilder& child(size_t position) { return children_[position]; }
  size_t child_count() const { return children_.size(); }

  // How many slots one value takes, here and in the structs below.
  int64_t width() const { return width_; }

  const Column& column() const { return *column_; }

  // As Column::FindChild, but quick. 16 bytes must be readable at the start of `key`.
  [[gnu::always_inline]] int32_t FindChild(std::string_view key) {
    const int32_t position = keys_.Find(key);
    return position != KeyTable::kAbsent ? position : FindNewKey(key);
  }

  KeyOrder& key_order() { return key_order_; }

  // Makes `row` the next to be appended. False if it has a value already.
  bool MoveTo(int64_t row) {
    if (length_ == row) [[likely]] {
      return true;
    }
    if (length_ > row) return false;
    AppendNulls(row - length_);
    return true;
  }

  // For a column whose values are each one T.
  template <typename T>
  [[gnu::always_inline]] void AppendFixed(T value) {
    Put(values_, &value, sizeof value);
    ++length_;
  }

  [[gnu::always_inline]] void AppendBytes(std::string_view bytes) {
    if (!bytes.empty()) Put(values_, bytes.data(), std::ssize(bytes));
    AppendOffset(values_.length());
  }

  // As AppendBytes, for a value with 64 readable bytes at its start. A copy of fixed length needs no branch.
  [[gnu::always_inline]] void AppendPaddedBytes(std::string_view bytes) {
    constexpr int64_t kCopied = 64;
    if (std::ssize(bytes) > kCopied || values_.length() + kCopied > values_.capacity()) [[unlikely]] {
      AppendBytes(bytes);
      return;
    }
    std::memcpy(values_.mutable_data() + values_.length(), bytes.data(), kCopied);
    values_.UnsafeAdvance(std::ssize(bytes));
    AppendOffset(values_.length());
  }

  // For Shortcut::kLong. False, with nothing appended, unless the text is a JSON integer of up to 15 digits, which
  // every long column takes.
  [[gnu::always_inline]] bool AppendInteger(std::string_view text) {
    int64_t value = 0;
    if (!ParseUsualInteger(text, value)) return false;
    AppendFixed(value);
    return true;
  }

  // For Shortcut::kTimestamp. False, with nothing appended, unless the text has the usual form.
  bool AppendTimestamp(std::string_view text) {
    int64_t micros = 0;
    if (!ParseUsualTimestamp(text, rule().type() == TypeId::kTimestampTz, micros)) return false;
    AppendFixed(micros);
    return true;
  }

  void AppendNulls(int64_t count);

  // Each of these is false if the column cannot hold the value.
  bool Append(const Scalar& scalar);
  bool AppendVariant(std::string_view json);
  bool EndStruct() {
    if (!unskippable_.empty() && !FillSkipped()) return false;
    ++length_;
    return true;
  }
  bool EndMap();

  void EndList() { AppendOffset(children_[0].length_); }

  // Whether `row`, which is the last, is neither null nor left out.
  bool HasLast(int64_t row) const { return length_ > row && (nulls_.empty() || nulls_.back().end != length_); }

  // The value there of a primitive column.
  std::optional<std::string_view> LastBytes(int64_t row) const {
    if (!HasLast(row)) return std::nullopt;
    return BytesAt(row);
  }

  // Takes back everything from `rows` on, a half-built row too.
  void Truncate(int64_t rows);

  // The root's columns as a batch. The builder is then empty.
  Batch FinishBatch();

 private:
  struct NullRun {
    int64_t start;
    int64_t end;
  };

  [[gnu::always_inline]] static void Put(arrow::BufferBuilder& buffer, const void* bytes, int64_t count) {
    if (buffer.length() + count > buffer.capacity()) [[unlikely]] {
      Grow(buffer, count);
    }
    buffer.UnsafeAppend(bytes, count);
  }
  static void Grow(arrow::BufferBuilder& buffer, int64_t count);

  void AppendOffset(int64_t end) {
    const auto offset = static_cast<int32_t>(end);
    Put(offsets_, &offset, sizeof offset);
    ++length_;
  }

  int32_t FindNewKey(std::string_view key);
  void AppendCell(const Cell& cell);
  void AppendZeros(int64_t count);
  bool FillSkipped();
  int32_t OffsetAt(int64_t row) const;
  std::string_view BytesAt(int64_t row) const;
  void Restart();
  std::shared_ptr<arrow::ArrayData> Finish(const std::shared_ptr<arrow::DataType>& type, int64_t rows);

  explicit ColumnBuilder(const Column& column);

  const Column* column_;
  int32_t value_bytes_;  // 0 unless the type has a fixed width.
  bool has_offsets_;
  Shortcut shortcut_;
  int64_t width_ = 1;
  int64_t length_ = 0;
  arrow::BufferBuilder values_;
  arrow::BufferBuilder offsets_;
  std::vector<NullRun> nulls_;
  std::vector<ColumnBuilder> children_;
  std::vector<int32_t> unskippable_;  // Children that are required or have a default.
  KeyTable keys_;
  KeyOrder key_order_;
  std::string scratch_;
  std::shared_ptr<arrow::Schema> schema_;  // Of the root.
};

}  // namespace calve
