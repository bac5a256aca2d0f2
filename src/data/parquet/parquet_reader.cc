#include "data/parquet/parquet_reader.h"

#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/size_statistics.h>

#include <algorithm>

#include "data/arrow_io.h"
#include "data/arrow_status.h"
#include "data/projection.h"

namespace calve {
namespace {

constexpr int64_t kMostBatchRows = 32'768;
constexpr size_t kBatchBytes = 8 << 20;
constexpr size_t kBatchBytesPerColumn = 16 << 10;  // Keeps the fixed cost of a column small in very wide tables.

std::unique_ptr<parquet::ParquetFileReader> OpenFooter(const std::shared_ptr<ArrowInput>& input) {
  parquet::ReaderProperties properties;
  properties.enable_buffered_stream();  // A page at a time, not a column chunk.
  properties.set_page_checksum_verification(true);
  auto file = parquet::ParquetFileReader::Open(input, properties);
  // Arrow would restore the writer's in-memory types from this, and has no switch against it.
  if (const auto keys = std::const_pointer_cast<arrow::KeyValueMetadata>(file->metadata()->key_value_metadata())) {
    while (keys->Contains("ARROW:schema")) Check(keys->Delete("ARROW:schema"));
  }
  return file;
}

void CheckRowCount(const parquet::FileMetaData& footer, int64_t record_count) {
  int64_t rows = 0;
  for (int group = 0; group < footer.num_row_groups(); ++group) {
    const int64_t more = footer.RowGroup(group)->num_rows();
    if (more < 0 || __builtin_add_overflow(rows, more, &rows)) {
      Fail(ErrorKind::kInvalid, "row group {} claims {} rows", group, more);
    }
  }
  if (rows != record_count) {
    Fail(ErrorKind::kInvalid, "it has {}, but the table records {}", Plural(rows, "row"), FormatCount(record_count));
  }
}

parquet::ArrowReaderProperties DecodingFor(const Schema& projection) {
  parquet::ArrowReaderProperties properties(/*use_threads=*/false);
  properties.set_pre_buffer(false);
  properties.set_arrow_extensions_enabled(false);
  // Nanoseconds span only the years 1677 to 2262, and INT96 columns often hold 0001 or 9999.
  properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  ForEachField(projection.fields, [&](const Field& field) {
    if (field.type.id == TypeId::kTimestampNs || field.type.id == TypeId::kTimestampTzNs) {
      properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::NANO);
    }
  });
  return properties;
}

int64_t BatchRowsFor(const parquet::RowGroupMetaData& group, const std::vector<int>& leaves) {
  double bytes = 1;
  for (const int leaf : leaves) {
    const auto chunk = group.ColumnChunk(leaf);
    // A dictionary hides how large the values are once they are spelled out.
    const auto sizes = chunk->size_statistics();
    const int64_t spelled_out = sizes ? sizes->unencoded_byte_array_data_bytes.value_or(0) : 0;
    bytes += std::max({static_cast<double>(chunk->total_uncompressed_size()), static_cast<double>(spelled_out),
                       static_cast<double>(chunk->num_values()) * sizeof(int64_t), 0.0});
  }
  const auto batch_bytes = static_cast<double>(std::max(kBatchBytes, leaves.size() * kBatchBytesPerColumn));
  const double rows = batch_bytes * static_cast<double>(group.num_rows()) / bytes;
  return static_cast<int64_t>(std::clamp<double>(rows, 1, kMostBatchRows));
}

class ParquetReader final : public FileReader {
 public:
  ParquetReader(std::shared_ptr<ArrowInput> input, int64_t record_count, const ReadRequest& request)
      : input_(std::move(input)),
        file_(Unwrap(parquet::arrow::FileReader::Make(arrow::default_memory_pool(), OpenFooter(input_),
                                                      DecodingFor(request.projection)))),
        footer_(file_->parquet_reader()->metadata()),
        projection_(StoredFields(), request) {
    CheckRowCount(*footer_, record_count);
  }

  std::optional<FileBatch> Next() override {
    return input_->Guard([&]() -> std::optional<FileBatch> {
      while (rows_left_ == 0) {
        if (next_group_ == footer_->num_row_groups()) return std::nullopt;
        StartGroup(next_group_++);
      }
      FileBatch batch{.rows = ReadBatch(), .first_position = position_};
      position_ += batch.rows->num_rows();
      rows_left_ -= batch.rows->num_rows();
      return batch;
    });
  }

 private:
  arrow::FieldVector StoredFields() const {
    arrow::FieldVector fields;
    for (const auto& column : file_->manifest().schema_fields) fields.push_back(column.field);
    return fields;
  }

  void StartGroup(int index) {
    const auto group = footer_->RowGroup(index);
    rows_left_ = group->num_rows();
    batches_.reset();
    if (rows_left_ == 0 || projection_.leaves().empty()) return;
    file_->set_batch_size(BatchRowsFor(*group, projection_.leaves()));
    batches_ = Unwrap(file_->GetRecordBatchReader({index}, projection_.leaves()));
  }

  Batch ReadBatch() {
    if (!batches_) return projection_.Apply({}, std::min(rows_left_, kMostBatchRows));
    const Batch stored = Unwrap(batches_->Next());
    if (!stored || stored->num_rows() == 0 || stored->num_rows() > rows_left_) {
      Fail(ErrorKind::kInvalid, "row group {} does not hold the rows that the footer claims", next_group_ - 1);
    }
    Check(stored->Validate());
    return projection_.Apply(stored->column_data(), stored->num_rows());
  }

  std::shared_ptr<ArrowInput> input_;
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::shared_ptr<parquet::FileMetaData> footer_;
  Projection projection_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;  // Null when no stored column is needed.
  int next_group_ = 0;
  int64_t rows_left_ = 0;  // In the current row group.
  int64_t position_ = 0;
};

}  // namespace

std::unique_ptr<FileReader> OpenParquetReader(std::unique_ptr<InputFile> file, int64_t record_count,
                                              const ReadRequest& request) {
  const auto input = std::make_shared<ArrowInput>(std::move(file));
  return input->Guard([&] { return std::make_unique<ParquetReader>(input, record_count, request); });
}

}  // namespace calve
