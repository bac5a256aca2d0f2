#include "data/parquet/parquet_reader.h"

#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/encryption/encryption.h>
#include <parquet/file_writer.h>

#include <algorithm>

#include "data/arrow_io.h"
#include "data/arrow_status.h"
#include "data/parquet/skip/compact_columns.h"
#include "data/parquet/skip/group_filter.h"
#include "data/parquet/skip/group_rows.h"
#include "data/projection.h"
#include "data/stored_file.h"
#include "storage/encryption/file_key.h"

namespace calve {
namespace {

std::unique_ptr<SkippingFile> OpenFooter(const std::shared_ptr<ArrowInput>& input, const DataFile& described) {
  parquet::ReaderProperties properties;
  if (std::optional<FileKey> key = ParseFileKey(described.key_metadata)) {
    parquet::FileDecryptionProperties::Builder decryption;  // It refuses a plain file in the encrypted one's place.
    decryption.footer_key(arrow::util::SecureString(std::move(key->key)))->aad_prefix(key->aad_prefix);
    properties.file_decryption_properties(decryption.build());
  }
  properties.enable_buffered_stream();  // A page at a time, not a column chunk.
  properties.set_page_checksum_verification(true);
  auto file = std::make_unique<SkippingFile>(input, properties);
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
  CheckRecordCount(rows, record_count);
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

std::unique_ptr<parquet::arrow::FileReader> ReaderOf(std::unique_ptr<SkippingFile> contents, const Schema& projection) {
  auto file = std::make_unique<parquet::ParquetFileReader>();
  file->Open(std::move(contents));
  return Unwrap(
      parquet::arrow::FileReader::Make(arrow::default_memory_pool(), std::move(file), DecodingFor(projection)));
}

arrow::FieldVector StoredFields(const parquet::arrow::FileReader& reader) {
  arrow::FieldVector fields;
  for (const auto& column : reader.manifest().schema_fields) fields.push_back(column.field);
  return fields;
}

// Cuts `rows` down to the stretches that hold any of `positions`. Their row group starts at `first`.
Intervals AroundPositions(const Intervals& rows, const PositionSet& positions, int64_t first) {
  constexpr int64_t kStretch = 2048;  // Shorter runs would cost more in batches than they save.
  Intervals kept;
  for (const Interval& whole : rows) {
    for (int64_t begin = whole.begin; begin < whole.end; begin += kStretch) {
      const int64_t end = std::min(begin + kStretch, whole.end);
      if (!positions.Between(first + begin, first + end).empty()) AddInterval(kept, {begin, end});
    }
  }
  return kept;
}

class ParquetReader final : public FileReader {
 public:
  ParquetReader(std::shared_ptr<ArrowInput> input, std::unique_ptr<SkippingFile> contents, const DataFile& file,
                const ReadRequest& request)
      : input_(std::move(input)),
        contents_(contents.get()),
        footer_(contents->metadata()),
        reader_(ReaderOf(std::move(contents), request.projection)),
        projection_(StoredFields(*reader_), request),
        filter_(*reader_, file, request, projection_),
        split_{request.split_begin, request.split_end},
        only_(request.positions),
        counts_(request.counts != nullptr ? request.counts : &unwanted_counts_) {
    CheckRowCount(*footer_, file.record_count);
    for (const Field& field : request.projection.fields) {
      const std::optional<int> leaf = request.compact ? projection_.LeafOf(field.id) : std::nullopt;
      if (leaf && MayStayCompact(*reader_, *leaf, field.type)) compact_leaves_.push_back(*leaf);
    }
  }

  std::optional<FileBatch> Next() override {
    return input_->Guard([&]() -> std::optional<FileBatch> {
      while (true) {
        if (const auto run = rows_ ? rows_->Next() : std::nullopt) {
          counts_->rows_read += run->rows.size();
          return FileBatch{.rows = projection_.Apply(run->columns, run->rows.size()),
                           .first_position = positions_.begin + run->rows.begin};
        }
        if (next_group_ == footer_->num_row_groups()) return std::nullopt;
        StartGroup(next_group_++);
      }
    });
  }

 private:
  void StartGroup(int index) {
    const auto group = footer_->RowGroup(index);
    positions_ = {positions_.end, positions_.end + group->num_rows()};
    rows_.reset();
    if (positions_.size() == 0 || !IsInSplit(*group)) return;
    ++counts_->groups;
    Intervals wanted = filter_.Select(index, *counts_);
    if (only_) wanted = AroundPositions(wanted, *only_, positions_.begin);
    if (!wanted.empty())
      rows_.emplace(*reader_, *contents_, index, projection_.leaves(), std::move(wanted), compact_leaves_);
  }

  // A group whose offset is damaged must still fall in some split, or its rows would be lost in silence.
  bool IsInSplit(const parquet::RowGroupMetaData& group) const {
    const int64_t claimed = group.num_columns() == 0 ? 0 : FirstByteOf(*group.ColumnChunk(0));
    const int64_t start = std::clamp<int64_t>(claimed, sizeof parquet::kParquetMagic, Unwrap(input_->GetSize()) - 1);
    return split_.begin <= start && start < split_.end;
  }

  std::shared_ptr<ArrowInput> input_;
  SkippingFile* contents_;  // Owned by `reader_`.
  std::shared_ptr<parquet::FileMetaData> footer_;
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  Projection projection_;
  std::vector<int> compact_leaves_;
  GroupFilter filter_;
  Interval split_;
  std::shared_ptr<const PositionSet> only_;
  ReadCounts unwanted_counts_;
  ReadCounts* counts_;
  int next_group_ = 0;
  Interval positions_;  // Of the current row group.
  std::optional<GroupRows> rows_;
};

}  // namespace

std::unique_ptr<FileReader> OpenParquetReader(std::unique_ptr<InputFile> bytes, const DataFile& file,
                                              const ReadRequest& request) {
  const auto input = std::make_shared<ArrowInput>(std::move(bytes));
  return input->Guard([&] { return std::make_unique<ParquetReader>(input, OpenFooter(input, file), file, request); });
}

}  // namespace calve
