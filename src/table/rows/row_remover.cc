#include "table/rows/row_remover.h"

#include <arrow/record_batch.h>

#include <map>
#include <utility>

#include "base/error.h"
#include "data/arrow_status.h"
#include "data/row_filter.h"
#include "table/commit/live_files.h"
#include "table/rows/file_rows.h"

namespace calve {
namespace {

// Whether a property that has two values has the one that is not its default.
bool ChoosesOther(const Table& table, const std::string& key, std::string_view usual, std::string_view other) {
  const std::string value = ToLower(GetString(table.metadata().properties, key, usual));
  if (value != usual && value != other) {
    Fail(ErrorKind::kInvalid, "{} is {}, but must be {} or {}", key, Quote(value), usual, other);
  }
  return value == other;
}

}  // namespace

RowRemover::RowRemover(const Table& table, std::string_view command, int64_t memory_bytes,
                       const TableMetadata* committed)
    : table_(table),
      committed_(committed),
      merge_on_read_(ChoosesOther(table, Format("write.{}.mode", command), "copy-on-write", "merge-on-read") &&
                     table.metadata().format_version >= 2),
      isolation_(ChoosesOther(table, Format("write.{}.isolation-level", command), "serializable", "snapshot")
                     ? Isolation::kSnapshot
                     : Isolation::kSerializable),
      memory_bytes_(memory_bytes),
      target_(WriteTargetOf(table, WithLineage(table.metadata().schema(), table.metadata()))),
      reader_(table, WithPosition(target_.schema)),
      written_(std::make_shared<NewFiles>(target_.storage)),
      delta_{.rewrites_rows = command != "delete"} {}

void RowRemover::Remove(const FileTask& task, PositionSet positions) {
  if (positions.empty()) return;
  const DataFile& file = task.data.file;
  PositionSet all = reader_.DeletedPositions(task);
  all.Add(positions);
  if (all.size() >= file.record_count && std::ssize(all.Between(0, file.record_count)) == file.record_count) {
    RemoveAll(task);
  } else if (!merge_on_read_) {
    Rewrite(task, positions);
    RemoveAll(task);
  } else if (table_.metadata().format_version >= 3) {
    const std::string name = table_.runtime().random->Uuid();
    written_->Add({WriteDeletionVector(target_, name, {.file = &file, .positions = std::move(all)})});
    const std::scoped_lock lock(mutex_);
    delta_.referenced_data_files.push_back(file.location);
    for (const auto& earlier : task.deletes) {
      if (SoleDataFileOf(earlier->file) == file.location) delta_.removed.push_back(earlier->file);
    }
  } else {
    const std::scoped_lock lock(mutex_);
    delta_.referenced_data_files.push_back(file.location);
    unwritten_.push_back({.file = &file, .positions = std::move(positions)});
  }
}

void RowRemover::RemoveAll(const FileTask& task) {
  const std::scoped_lock lock(mutex_);
  delta_.removed.push_back(task.data.file);
}

int64_t RowRemover::RemoveMatching(const FileTask& task, const TaskReader& reader) {
  const bool all_match = reader.AllRowsMatch(task.data.file);
  if (all_match) RemoveAll(task);
  if (all_match && task.deletes.empty()) return task.data.file.record_count;
  PositionSet positions;
  reader.Read(task, [&](const Batch& rows) { positions.Add(LongsOf(*rows, 0)); });
  const int64_t count = positions.size();
  if (!all_match) Remove(task, std::move(positions));
  return count;
}

// A writer for each file keeps the table's rows clustered as they were.
void RowRemover::Rewrite(const FileTask& task, const PositionSet& positions) {
  const Runtime& runtime = table_.runtime();
  FanoutWriter writer(target_, runtime.random->Uuid(), memory_bytes_ / runtime.executor->concurrency());
  reader_.Read(task, [&](const Batch& rows) {
    const int last = rows->num_columns() - 1;
    std::vector<uint8_t> keep;
    keep.reserve(rows->num_rows());
    for (const int64_t position : LongsOf(*rows, last)) keep.push_back(positions.Contains(position) ? 0 : 1);
    const Batch kept = KeepRows(Unwrap(rows->RemoveColumn(last)), keep);
    writer.Write(committed_ != nullptr ? WithoutStagedLineage(kept, table_.metadata(), *committed_) : kept);
  });
  written_->Add(writer.Close());
}

void RowRemover::WritePositionFiles() {
  const bool by_file = ChoosesOther(table_, "write.delete.granularity", "partition", "file");
  std::map<std::pair<int32_t, std::string>, size_t> numbers;
  std::vector<std::vector<DeletedRows>> groups;
  for (DeletedRows& rows : std::exchange(unwritten_, {})) {
    const std::pair scope(rows.file->spec_id, by_file ? rows.file->location : PartitionKey(rows.file->partition));
    const auto [entry, is_new] = numbers.emplace(scope, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(std::move(rows));
  }
  table_.runtime().executor->ParallelFor(groups.size(), [&](size_t at) {
    written_->Add(WritePositionDeletes(target_, table_.runtime().random->Uuid(), groups[at]));
  });
}

Edit RowRemover::Finish(const Snapshot* head, Expression filter, const std::shared_ptr<NewFiles>& new_rows,
                        const SnapshotTarget& target) {
  return Finish({.snapshot = head != nullptr ? std::optional(head->id) : std::nullopt,
                 .filter = std::move(filter),
                 .isolation = isolation_},
                new_rows, target);
}

Edit RowRemover::Finish(ReadBasis basis, const std::shared_ptr<NewFiles>& new_rows, const SnapshotTarget& target) {
  WritePositionFiles();
  Edit edit{.written = {written_}};
  if (new_rows) edit.written.push_back(new_rows);
  for (const auto& files : edit.written) delta_.added.append_range(files->files());
  if (delta_.added.empty() && delta_.removed.empty()) return edit;
  edit.change = merge_on_read_
                    ? ApplyRowDelta(std::move(delta_), std::move(basis), target)
                    : OverwriteFiles(std::move(delta_.removed), std::move(delta_.added), std::move(basis), target);
  return edit;
}

}  // namespace calve
