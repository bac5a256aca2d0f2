#include "data/parquet/skip/compact_columns.h"

#include <arrow/builder.h>
#include <arrow/util/bit_util.h>
#include <parquet/arrow/schema.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

#include <algorithm>
#include <span>

#include "data/arrow_columns.h"
#include "data/arrow_status.h"

namespace calve {
namespace {

// A column without repetition that has one number for each cell that is not null.
template <typename Number>
class FlatNumbers : public arrow::RecordBatchReader {
 public:
  FlatNumbers(const parquet::ColumnDescriptor& column, std::shared_ptr<arrow::DataType> type, int64_t batch_rows)
      : schema_(arrow::schema({arrow::field(column.name(), std::move(type))})), levels_(batch_rows, 1) {}

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    const std::shared_ptr<arrow::Buffer> buffer = Unwrap(arrow::AllocateBuffer(levels_.size() * sizeof(Number)));
    auto* values = buffer->mutable_data_as<Number>();
    int64_t rows = 0;
    int64_t present = 0;
    for (int64_t more = 1; more > 0 && rows < std::ssize(levels_); rows += more) {
      int64_t decoded = 0;
      more = Decode(std::span(levels_).subspan(rows), values + present, decoded);
      present += decoded;
    }
    const ColumnData column =
        arrow::ArrayData::Make(schema_->field(0)->type(), rows,
                               {present == rows ? nullptr : SpreadOut(values, present, rows), buffer}, rows - present);
    column->dictionary = Dictionary();
    *batch = rows > 0 ? arrow::RecordBatch::Make(schema_, rows, {column}) : nullptr;
    return arrow::Status::OK();
  }

 protected:
  // Reads up to as many rows as there are levels, and gives how many. `present` of them have a number.
  virtual int64_t Decode(std::span<int16_t> levels, Number* values, int64_t& present) = 0;

  [[noreturn]] void FailDamaged(std::string_view cause) const {
    Fail(ErrorKind::kInvalid, "a page of column {} {}", Quote(schema_->field(0)->name()), cause);
  }

  // What the numbers point into, if anything.
  virtual ColumnData Dictionary() const { return nullptr; }

 private:
  // Moves the numbers to their rows, and gives the bitmap of those.
  std::shared_ptr<arrow::Buffer> SpreadOut(Number* values, int64_t present, int64_t rows) const {
    if (present != std::count(levels_.begin(), levels_.begin() + rows, 1))
      FailDamaged("has fewer values than it claims");
    std::shared_ptr<arrow::Buffer> validity = Unwrap(arrow::AllocateEmptyBitmap(rows));
    uint8_t* bits = validity->mutable_data();
    for (int64_t row = rows - 1; row >= 0; --row) {
      values[row] = levels_[row] == 1 ? values[--present] : 0;
      arrow::bit_util::SetBitTo(bits, row, levels_[row] == 1);
    }
    return validity;
  }

  std::shared_ptr<arrow::Schema> schema_;
  std::vector<int16_t> levels_;  // A required column leaves them at 1.
};

template <typename Physical>
class UnscaledDecimals final : public FlatNumbers<typename Physical::c_type> {
 public:
  using Number = Physical::c_type;

  UnscaledDecimals(const std::shared_ptr<parquet::ColumnReader>& column, int64_t batch_rows)
      : FlatNumbers<Number>(*column->descr(), arrow::CTypeTraits<Number>::type_singleton(), batch_rows),
        column_(std::static_pointer_cast<parquet::TypedColumnReader<Physical>>(column)) {}

 private:
  int64_t Decode(std::span<int16_t> levels, Number* values, int64_t& present) override {
    return column_->ReadBatch(std::ssize(levels), levels.data(), nullptr, values, &present);
  }

  std::shared_ptr<parquet::TypedColumnReader<Physical>> column_;
};

class DictionaryIndexes final : public FlatNumbers<int32_t> {
 public:
  DictionaryIndexes(const std::shared_ptr<parquet::ColumnReader>& column, int64_t batch_rows)
      : FlatNumbers(*column->descr(), arrow::dictionary(arrow::int32(), arrow::binary()), batch_rows),
        column_(std::static_pointer_cast<parquet::ByteArrayReader>(column)) {}

 private:
  int64_t Decode(std::span<int16_t> levels, int32_t* indexes, int64_t& present) override {
    const parquet::ByteArray* entries = nullptr;
    int32_t size = 0;
    const int64_t rows = column_->ReadBatchWithDictionary(std::ssize(levels), levels.data(), nullptr, indexes, &present,
                                                          &entries, &size);
    if (rows == 0) return 0;
    if (!dictionary_) Keep({entries, static_cast<size_t>(size)});
    uint32_t greatest = 0;
    for (const int32_t index : std::span(indexes, present)) greatest = std::max<uint32_t>(greatest, index);
    if (present > 0 && greatest >= dictionary_->length) FailDamaged("points outside its dictionary");
    return rows;
  }

  ColumnData Dictionary() const override { return dictionary_; }

  void Keep(std::span<const parquet::ByteArray> entries) {
    arrow::BinaryBuilder builder;
    for (const parquet::ByteArray& entry : entries) Check(builder.Append(entry.ptr, static_cast<int32_t>(entry.len)));
    dictionary_ = Unwrap(builder.Finish())->data();
  }

  std::shared_ptr<parquet::ByteArrayReader> column_;
  ColumnData dictionary_;
};

}  // namespace

bool MayStayCompact(const parquet::arrow::FileReader& reader, int leaf, const Type& type) {
  const parquet::SchemaDescriptor& schema = *reader.manifest().descr;
  const parquet::ColumnDescriptor& column = *schema.Column(leaf);
  if (!schema.GetColumnRoot(leaf)->is_primitive() || column.max_repetition_level() > 0) return false;
  const parquet::Type::type physical = column.physical_type();
  if (type.id == TypeId::kString || type.id == TypeId::kBinary) return physical == parquet::Type::BYTE_ARRAY;
  return type.id == TypeId::kDecimal && (physical == parquet::Type::INT32 || physical == parquet::Type::INT64) &&
         column.logical_type()->is_decimal() && column.type_precision() <= type.precision;
}

std::unique_ptr<arrow::RecordBatchReader> ReadCompactColumn(parquet::arrow::FileReader& reader, int group, int leaf,
                                                            int64_t batch_rows) {
  const auto column =
      reader.parquet_reader()->RowGroup(group)->ColumnWithExposeEncoding(leaf, parquet::ExposedEncoding::DICTIONARY);
  if (column->type() == parquet::Type::INT32)
    return std::make_unique<UnscaledDecimals<parquet::Int32Type>>(column, batch_rows);
  if (column->type() == parquet::Type::INT64)
    return std::make_unique<UnscaledDecimals<parquet::Int64Type>>(column, batch_rows);
  if (column->GetExposedEncoding() != parquet::ExposedEncoding::DICTIONARY) return nullptr;
  return std::make_unique<DictionaryIndexes>(column, batch_rows);
}

}  // namespace calve
