#include "table/scan/task_reader.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "data/arrow_columns.h"
#include "data/arrow_status.h"
#include "data/row_filter.h"
#include "spec/metadata_columns.h"
#include "table/scan/equality_deletes.h"
#include "table/scan/position_deletes.h"
#include "table/scan/read_schema.h"

namespace calve {
namespace {

bool IsScanMetadataColumn(FieldId id) {
  return id == kFileColumnId || id == kPositionColumnId || id == kRowIdColumnId || id == kLastUpdatedColumnId;
}

// The stored numbers, with first + row * step wherever there is none.
ColumnData FillNumbers(const arrow::Array* stored, int64_t rows, uint64_t first, uint64_t step) {
  const std::shared_ptr<arrow::Buffer> buffer = Unwrap(arrow::AllocateBuffer(rows * int64_t{sizeof(int64_t)}));
  auto* out = buffer->mutable_data_as<uint64_t>();
  for (int64_t row = 0; row < rows; ++row) out[row] = first + (row * step);
  if (stored != nullptr && stored->null_count() < rows) {
    const auto* values = stored->data()->GetValues<uint64_t>(1);
    for (int64_t row = 0; row < rows; ++row) out[row] = stored->IsValid(row) ? values[row] : out[row];
  }
  return arrow::ArrayData::Make(arrow::int64(), rows, {nullptr, buffer}, 0);
}

Batch FillMetadataColumns(const FileBatch& batch, const Schema& schema, const ManifestEntry& data) {
  const int64_t rows = batch.rows->num_rows();
  std::vector<ColumnData> columns = batch.rows->column_data();
  for (int at = 0; at < std::ssize(columns); ++at) {
    const Field& field = schema.fields[at];
    if (!IsScanMetadataColumn(field.id)) continue;
    const auto stored = batch.rows->column(at);
    if (field.id == kFileColumnId) {
      columns[at] = ConstantColumn(field.type, data.file.location, rows)->data();
    } else if (field.id == kPositionColumnId) {
      columns[at] = FillNumbers(nullptr, rows, batch.first_position, 1);
    } else if (!data.file.first_row_id) {
      columns[at] = ConstantColumn(field.type, {}, rows)->data();
    } else if (field.id == kRowIdColumnId) {
      columns[at] =
          FillNumbers(stored.get(), rows, static_cast<uint64_t>(*data.file.first_row_id) + batch.first_position, 1);
    } else {
      columns[at] = FillNumbers(stored.get(), rows, data.sequence_number.value_or(0), 0);
    }
  }
  return arrow::RecordBatch::Make(batch.rows->schema(), rows, std::move(columns));
}

// The live rows of one split.
struct SplitCursor {
  const ManifestEntry* data = nullptr;
  const Expression* filter = nullptr;  // Null if every row matches.
  Schema schema;                       // Of the file's batches.
  std::shared_ptr<arrow::Schema> result_schema;
  PositionSet deleted;
  std::shared_ptr<const PositionSet> only;
  std::vector<EqualityDeletes::Filter> equality_filters;
  std::unique_ptr<FileReader> reader;

  Batch operator()() const {
    while (const std::optional<FileBatch> batch = reader->Next()) {
      const Batch rows = FillMetadataColumns(*batch, schema, *data);
      Batch result = DropAddedColumns(rows, result_schema);
      if (filter != nullptr || only || !deleted.empty() || !equality_filters.empty()) {
        result = KeepRows(result, LiveMatches(*rows, batch->first_position));
      }
      if (result->num_rows() != 0) return result;
    }
    return nullptr;
  }

  std::vector<uint8_t> LiveMatches(const arrow::RecordBatch& rows, int64_t first) const {
    std::vector<uint8_t> keep =
        filter != nullptr ? MatchRows(*filter, schema, rows) : std::vector<uint8_t>(rows.num_rows(), 1);
    for (const int64_t position : deleted.Between(first, first + rows.num_rows())) keep[position - first] = 0;
    if (only) {
      std::vector<uint8_t> chosen(keep.size());
      for (const int64_t at : only->Between(first, first + rows.num_rows())) chosen[at - first] = keep[at - first];
      keep = std::move(chosen);
    }
    for (const EqualityDeletes::Filter& apply : equality_filters) apply(rows, keep);
    return keep;
  }
};

}  // namespace

std::vector<FileSplit> SplitsOf(const DataFile& file) {
  const int64_t least_bytes = std::max(int64_t{2} << 20, file.file_size / 256);  // Each split reads the footer again.
  std::vector<FileSplit> splits(1);
  if (file.format == FileFormat::kAvro) return splits;
  for (const int64_t offset : file.split_offsets) {
    if (offset < splits.back().begin + least_bytes || offset >= file.file_size) continue;
    splits.back().end = offset;
    splits.push_back({.begin = offset});
  }
  return splits;
}

class TaskReader::State {
 public:
  State(Table table, Schema projection, Expression filter, ReadCounts* counts)
      : table_(std::move(table)),
        projection_(std::move(projection)),
        result_schema_(ToArrowSchema(projection_)),
        filter_(std::move(filter)),
        filtered_projection_(projection_),
        counts_(counts),
        name_mapping_(NameMappingOf(table_.metadata())),
        positions_(table_.storage()),
        equalities_(table_, name_mapping_) {
    stored_filter_ = MapLeaves(filter_, [&](const Expression& leaf) {
      AddColumnToRead(filtered_projection_, table_.metadata(), leaf.field_id, &leaf.type);
      return IsScanMetadataColumn(leaf.field_id) ? Expression() : leaf;
    });
    for (const PartitionSpec& spec : table_.metadata().specs) file_filters_.try_emplace(spec.id, filter_, spec);
  }

  bool AllRowsMatch(const DataFile& file) const {
    return file_filters_.at(table_.metadata().SpecById(file.spec_id).id).MustMatch(file);
  }

  SplitCursor Open(const FileTask& task, const FileSplit& split, const ReadHints& hints = {}) {
    const DataFile& file = task.data.file;
    const bool filtered = !AllRowsMatch(file);
    SplitCursor cursor{.data = &task.data,
                       .filter = filtered ? &filter_ : nullptr,
                       .schema = filtered ? filtered_projection_ : projection_,
                       .result_schema = result_schema_,
                       .deleted = positions_.Of(task),
                       .only = split.positions};
    cursor.equality_filters = equalities_.For(task, cursor.schema);
    ReadRequest request{.projection = cursor.schema,
                        .constants = IdentityConstants(table_.metadata(), file),
                        .name_mapping = name_mapping_,
                        .filter = filtered ? And(stored_filter_, hints.wanted) : hints.wanted,
                        .counts = counts_,
                        .split_begin = split.begin,
                        .split_end = split.end,
                        .positions = split.positions,
                        .compact = hints.compact && !filtered && cursor.equality_filters.empty()};
    request.constants[kFileColumnId] = request.constants[kPositionColumnId] = {};  // Filled in afterwards.
    cursor.reader = OpenFileReader(table_.storage(), file, std::move(request));
    return cursor;
  }

  PositionDeletes& positions() { return positions_; }

 private:
  Table table_;
  Schema projection_;
  std::shared_ptr<arrow::Schema> result_schema_;
  Expression filter_;
  Expression stored_filter_;  // Without the columns that are filled in, of which a file's statistics know nothing.
  Schema filtered_projection_;
  std::map<int32_t, FileFilter> file_filters_;  // By spec id.
  ReadCounts* counts_;
  std::shared_ptr<const NameMapping> name_mapping_;
  PositionDeletes positions_;
  EqualityDeletes equalities_;
};

TaskReader::TaskReader(Table table, Schema projection, Expression filter, ReadCounts* counts)
    : state_(std::make_unique<State>(std::move(table), std::move(projection), std::move(filter), counts)) {}

TaskReader::~TaskReader() = default;

void TaskReader::Read(const FileTask& task, const std::function<void(const Batch&)>& consume) const {
  const SplitCursor next = state_->Open(task, {});
  while (const Batch batch = next()) consume(batch);
}

std::move_only_function<Batch()> TaskReader::Open(const FileTask& task, const FileSplit& split,
                                                  const ReadHints& hints) const {
  return state_->Open(task, split, hints);
}

bool TaskReader::AllRowsMatch(const DataFile& file) const { return state_->AllRowsMatch(file); }

PositionSet TaskReader::DeletedPositions(const FileTask& task) const { return state_->positions().Of(task); }

}  // namespace calve
