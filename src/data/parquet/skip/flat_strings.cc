#include "data/parquet/skip/flat_strings.h"

#include <arrow/array/data.h>
#include <arrow/buffer_builder.h>
#include <arrow/record_batch.h>
#include <arrow/type_traits.h>
#include <parquet/arrow/schema.h>
#include <parquet/column_reader.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "data/arrow_status.h"

namespace calve {
namespace {

class FlatStrings final : public arrow::RecordBatchReader {
 public:
  FlatStrings(std::shared_ptr<arrow::Field> field, std::shared_ptr<parquet::ColumnReader> column, int64_t batch_rows)
      : schema_(arrow::schema({std::move(field)})),
        column_(std::static_pointer_cast<parquet::ByteArrayReader>(std::move(column))),
        batch_rows_(batch_rows),
        levels_(std::min(batch_rows, kRowsPerStep), 1),
        values_(levels_.size()) {}

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    Check(offsets_.Reserve(batch_rows_ + 1));
    Check(validity_.Reserve(batch_rows_));
    Check(bytes_.Reserve(expected_bytes_));
    offsets_.UnsafeAppend(0);
    while (validity_.length() < batch_rows_ && bytes_.length() < kEnoughBytes && Step()) {
    }
    const int64_t rows = validity_.length();
    const int64_t nulls = validity_.false_count();
    expected_bytes_ = std::min(bytes_.length() + (bytes_.length() / 32), kEnoughBytes);
    std::shared_ptr<arrow::Buffer> validity = Unwrap(validity_.Finish(false));
    const bool is_roomy = bytes_.capacity() > 2 * bytes_.length();
    auto data = arrow::ArrayData::Make(
        schema_->field(0)->type(), rows,
        {nulls > 0 ? std::move(validity) : nullptr, Unwrap(offsets_.Finish(false)), Unwrap(bytes_.Finish(is_roomy))},
        nulls);
    *batch = rows > 0 ? arrow::RecordBatch::Make(schema_, rows, {std::move(data)}) : nullptr;
    return arrow::Status::OK();
  }

 private:
  static constexpr int64_t kRowsPerStep = 1024;
  static constexpr int64_t kEnoughBytes = int64_t{64} << 20;

  // False at the end of the column.
  bool Step() {
    int64_t present = 0;
    const int64_t wanted = std::min(std::ssize(levels_), batch_rows_ - validity_.length());
    const int64_t rows = column_->ReadBatch(wanted, levels_.data(), nullptr, values_.data(), &present);
    if (present != rows && present != std::count(levels_.begin(), levels_.begin() + rows, 1)) {
      Fail(ErrorKind::kInvalid, "a page of column {} has fewer values than it claims",
           Quote(schema_->field(0)->name()));
    }
    int64_t size = 0;
    for (int64_t i = 0; i < present; ++i) size += values_[i].len;
    if (bytes_.length() + size > std::numeric_limits<int32_t>::max()) {
      Fail(ErrorKind::kInvalid, "neighbouring values of column {} take more than 2 GiB",
           Quote(schema_->field(0)->name()));
    }
    Check(bytes_.Reserve(size + 1));

    uint8_t* const start = bytes_.mutable_data();
    int32_t* offset = offsets_.mutable_data() + offsets_.length();
    auto end = static_cast<int32_t>(bytes_.length());
    const parquet::ByteArray* value = values_.data();
    for (int64_t row = 0; row < rows; ++row) {
      if (present == rows || levels_[row] == 1) {
        if (value->len > 0) std::memcpy(start + end, value->ptr, value->len);
        end += static_cast<int32_t>((value++)->len);
      }
      *offset++ = end;
    }
    bytes_.UnsafeAdvance(size);
    offsets_.bytes_builder()->UnsafeAdvance(rows * int64_t{sizeof(int32_t)});
    if (present == rows) validity_.UnsafeAppend(rows, true);
    for (int64_t row = 0; present != rows && row < rows; ++row) validity_.UnsafeAppend(levels_[row] == 1);
    return rows > 0;
  }

  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<parquet::ByteArrayReader> column_;
  int64_t batch_rows_;
  int64_t expected_bytes_ = 0;
  std::vector<int16_t> levels_;
  std::vector<parquet::ByteArray> values_;
  arrow::TypedBufferBuilder<bool> validity_;
  arrow::TypedBufferBuilder<int32_t> offsets_;
  arrow::BufferBuilder bytes_;
};

const std::shared_ptr<arrow::Field>& FieldOfLeaf(const parquet::arrow::FileReader& reader, int leaf) {
  const parquet::arrow::SchemaField* field = nullptr;
  Check(reader.manifest().GetColumnField(leaf, &field));
  return field->field;
}

}  // namespace

bool IsFlatStrings(const parquet::arrow::FileReader& reader, int leaf) {
  const parquet::SchemaDescriptor& schema = *reader.manifest().descr;
  const parquet::ColumnDescriptor& column = *schema.Column(leaf);
  if (!schema.GetColumnRoot(leaf)->is_primitive() || column.max_repetition_level() > 0) return false;
  return column.physical_type() == parquet::Type::BYTE_ARRAY &&
         arrow::is_binary_like(FieldOfLeaf(reader, leaf)->type()->id());
}

std::unique_ptr<arrow::RecordBatchReader> ReadFlatStrings(parquet::arrow::FileReader& reader, int group, int leaf,
                                                          int64_t batch_rows) {
  return std::make_unique<FlatStrings>(FieldOfLeaf(reader, leaf),
                                       reader.parquet_reader()->RowGroup(group)->Column(leaf), batch_rows);
}

}  // namespace calve
