// Changes to the rows that have given keys.
#include <arrow/array.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "data/arrow_status.h"
#include "spec/metadata_columns.h"
#include "table/rows/blind_changes.h"
#include "table/rows/file_rows.h"
#include "table/rows/row_remover.h"

namespace calve {
namespace {

constexpr int64_t kNoRowId = -1;

// The rows of one file that have one of the keys.
struct FoundRows {
  FileTask task;
  PositionSet positions;
  std::vector<std::pair<int64_t, int64_t>> heirs;  // A position, and the number of the given row that takes its id.
};

std::vector<FoundRows> FindOldRows(KeyIndex& index, const KeyedRows& rows) {
  std::map<uint32_t, FoundRows> by_file;
  int64_t rows_before = 0;
  for (const Batch& batch : rows.batches()) {
    const RowKeys keys(rows.schema(), rows.key(), *batch);
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      if (row + kPrefetchDistance < batch->num_rows()) index.Prefetch(keys[row + kPrefetchDistance]);
      const std::span<const KeyEntry> entries = index.Find(keys[row]);
      for (const KeyEntry& entry : entries) by_file[entry.place.file].positions.Add(entry.place.row);
      if (!entries.empty()) by_file[entries[0].place.file].heirs.emplace_back(entries[0].place.row, rows_before + row);
    }
    rows_before += batch->num_rows();
  }
  std::vector<FoundRows> files;
  files.reserve(by_file.size());
  for (auto& [number, found] : by_file) {
    found.task = index.files().TaskOf(number);
    files.push_back(std::move(found));
  }
  return files;
}

// `reader` gives _row_id and _pos.
void InheritRowIds(const TaskReader& reader, FoundRows& found, std::vector<int64_t>& row_ids) {
  std::ranges::sort(found.heirs);
  auto heir = found.heirs.begin();
  reader.Read(found.task, [&](const Batch& rows) {
    const std::shared_ptr<arrow::Array> ids = rows->column(0);
    const std::span<const int64_t> positions = LongsOf(*rows, 1);
    for (; heir != found.heirs.end() && !positions.empty() && heir->first <= positions.back(); ++heir) {
      const int64_t row = std::ranges::lower_bound(positions, heir->first) - positions.begin();
      if (ids->IsValid(row)) row_ids[heir->second] = LongsOf(*rows, 0)[row];
    }
  });
}

std::shared_ptr<arrow::Array> RowIdCells(std::span<const int64_t> row_ids) {
  arrow::Int64Builder builder;
  for (const int64_t id : row_ids) Check(id == kNoRowId ? builder.AppendNull() : builder.Append(id));
  return Unwrap(builder.Finish());
}

class KeyedChange {
 public:
  KeyedChange(std::shared_ptr<const KeyedRows> rows, std::shared_ptr<KeyIndex> index, bool insert,
              RowChangeOptions options)
      : rows_(std::move(rows)), index_(std::move(index)), insert_(insert), options_(std::move(options)) {
    if (index_ && index_->key() != rows_->key()) Fail(ErrorKind::kUsage, "the index is of another key");
  }

  Edit operator()(const Table& table, const Snapshot* head) {
    const TableMetadata& metadata = table.metadata();
    rows_->CheckKeyAgainst(metadata.schema());
    if (insert_) CheckIsTableSchema(rows_->schema(), metadata);
    if (rows_->size() == 0) return {};
    RowRemover remover(table, insert_ ? "merge" : "delete", options_.memory_bytes / 2);
    std::vector<FoundRows> found = FindOldRows(IndexAt(table, head), *rows_);

    RowCounts counts;
    for (const FoundRows& file : found) {
      counts.updated += insert_ ? std::ssize(file.heirs) : 0;
      counts.deleted += file.positions.size();
    }
    counts.deleted -= counts.updated;
    counts.inserted = insert_ ? rows_->size() - counts.updated : 0;

    std::vector<int64_t> row_ids(metadata.format_version >= 3 && counts.updated > 0 ? rows_->size() : 0, kNoRowId);
    const TaskReader id_reader(table, WithPosition({.fields = {RowIdColumn()}}));
    table.runtime().executor->ParallelFor(found.size(), [&](size_t at) {
      options_.pace();
      if (!row_ids.empty()) InheritRowIds(id_reader, found[at], row_ids);
      remover.Remove(found[at].task, std::move(found[at].positions));
    });
    if (insert_ && (!new_rows_ || row_ids != written_row_ids_)) WriteRows(table, std::move(row_ids));

    Edit edit = remover.Finish(head, {}, new_rows_, options_.target);
    edit.counts = counts;
    return edit;
  }

 private:
  KeyIndex& IndexAt(const Table& table, const Snapshot* head) {
    const Schema& schema = table.metadata().schema();
    // The bounds are bound to the columns' types, which may have been promoted since the last attempt.
    if (!index_ || (scoped_to_ && scoped_to_ != schema.id)) {
      KeyScope scope{.filter = rows_->Bounds(schema),
                     .wanted = [rows = rows_](std::string_view key) { return rows->Contains(key); }};
      index_ = std::make_shared<KeyIndex>(rows_->key(), KeyRoom{.memory_bytes = options_.memory_bytes / 2},
                                          std::move(scope));
      scoped_to_ = schema.id;
    }
    index_->Follow(table, head);
    return *index_;
  }

  // With no ids the rows are all new, and need no lineage columns.
  void WriteRows(const Table& table, std::vector<int64_t> row_ids) {
    const Schema schema = row_ids.empty() ? rows_->schema() : WithLineage(rows_->schema(), table.metadata());
    std::vector<Batch> batches = rows_->batches();
    for (std::span<const int64_t> rest = row_ids; Batch& batch : batches) {
      if (rest.empty()) break;
      batch = AsChangedRows(*batch, schema, RowIdCells(rest.first(batch->num_rows())));
      rest = rest.subspan(batch->num_rows());
    }
    const auto files = std::make_shared<NewFiles>(table.version().storage);
    files->Add(WriteDataFiles(table, schema, batches, options_.memory_bytes / 2));
    new_rows_ = files;
    written_row_ids_ = std::move(row_ids);
  }

  std::shared_ptr<const KeyedRows> rows_;
  std::shared_ptr<KeyIndex> index_;
  bool insert_;
  RowChangeOptions options_;

  std::optional<int32_t> scoped_to_;  // The schema of an index that is this change's own.
  std::shared_ptr<NewFiles> new_rows_;
  std::vector<int64_t> written_row_ids_;
};

Change ChangeByKey(RowBatches given, KeyLookup lookup, bool insert, const RowChangeOptions& options) {
  auto rows = std::make_shared<const KeyedRows>(std::move(given), std::move(lookup.key));
  if (lookup.equality_deletes) return ReplaceByEquality(std::move(rows), insert, options);
  return Replanning(KeyedChange(std::move(rows), std::move(lookup.index), insert, options), options);
}

}  // namespace

Change Upsert(RowBatches rows, KeyLookup lookup, const RowChangeOptions& options) {
  return ChangeByKey(std::move(rows), std::move(lookup), /*insert=*/true, options);
}

Change DeleteByKey(RowBatches keys, KeyLookup lookup, const RowChangeOptions& options) {
  return ChangeByKey(std::move(keys), std::move(lookup), /*insert=*/false, options);
}

}  // namespace calve
