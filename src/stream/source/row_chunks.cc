#include <arrow/record_batch.h>

#include <utility>

#include "base/iso8601.h"
#include "base/limits.h"
#include "data/existing_file.h"
#include "stream/source/chunk_reader.h"

namespace calve {
namespace {

class RowChunks final : public ChunkReader {
 public:
  RowChunks(Storage& storage, std::shared_ptr<Origin> origin) : origin_(std::move(origin)) {
    const FilePosition& position = origin_->taken.position();
    ExistingFile existing = InspectFile(storage, position.location);
    schema_ = std::make_shared<Schema>(std::move(existing.schema));
    first_row_ = position.lines;
    rows_ = existing.file.record_count;
    reader_ = OpenFileReader(storage, existing.file,
                             {.projection = *schema_,
                              .name_mapping = std::make_shared<NameMapping>(UpdateNameMapping({}, *schema_)),
                              .ignore_file_ids = true});
  }

  std::optional<Chunk> Next() override {
    while (const std::optional<FileBatch> batch = reader_->Next()) {
      const int64_t end = batch->first_position + batch->rows->num_rows();
      if (end <= first_row_) continue;
      return Chunk{.origin = origin_,
                   .rows = batch->rows->Slice(std::max<int64_t>(first_row_ - batch->first_position, 0)),
                   .schema = schema_,
                   .ends_file = end == rows_};
    }
    ended_ = true;
    return std::nullopt;
  }

  bool ended() const override { return ended_; }

 private:
  std::shared_ptr<Origin> origin_;
  std::shared_ptr<const Schema> schema_;
  std::unique_ptr<FileReader> reader_;
  int64_t first_row_ = 0;
  int64_t rows_ = 0;
  bool ended_ = false;
};

class OneChunk final : public ChunkReader {
 public:
  explicit OneChunk(std::optional<Chunk> chunk) : chunk_(std::move(chunk)) {}
  std::optional<Chunk> Next() override { return std::exchange(chunk_, std::nullopt); }
  bool ended() const override { return !chunk_; }

 private:
  std::optional<Chunk> chunk_;
};

}  // namespace

std::unique_ptr<ChunkReader> ReadRowChunks(Storage& storage, std::shared_ptr<Origin> origin) {
  return std::make_unique<RowChunks>(storage, std::move(origin));
}

std::unique_ptr<ChunkReader> ReadFileAsRow(Storage& storage, std::shared_ptr<Origin> origin) {
  static const auto kSchema = std::make_shared<const Schema>(
      Schema{.fields = {{.id = 1, .name = "path", .type = Primitive(TypeId::kString)},
                        {.id = 2, .name = "size", .type = Primitive(TypeId::kLong)},
                        {.id = 3, .name = "time", .type = Primitive(TypeId::kTimestampTz)},
                        {.id = 4, .name = "bytes", .type = Primitive(TypeId::kBinary)}}});
  const FilePosition& position = origin->taken.position();
  if (position.lines > 0) return std::make_unique<OneChunk>(std::nullopt);
  const FileInfo& file = origin->file.value();
  if (file.size > ProcessLimits().record_bytes) {
    Fail(ErrorKind::kInvalid, "{} is larger than the limit of {} on one record, which --max-record-size raises",
         origin->name, FormatByteSize(ProcessLimits().record_bytes));
  }
  if (!IsUtf8(position.location)) Fail(ErrorKind::kInvalid, "the path {} is not UTF-8", Quote(position.location));
  const std::vector<Value> values = {position.location, file.size, FloorDivide(file.modified_ns, 1000),
                                     storage.ReadFile({.location = position.location, .length = file.size})};
  arrow::ArrayVector columns;
  for (size_t i = 0; i < values.size(); ++i) columns.push_back(ConstantColumn(kSchema->fields[i].type, values[i], 1));
  return std::make_unique<OneChunk>(Chunk{.origin = std::move(origin),
                                          .rows = arrow::RecordBatch::Make(ToArrowSchema(*kSchema), 1, columns),
                                          .schema = kSchema,
                                          .ends_file = true});
}

}  // namespace calve
