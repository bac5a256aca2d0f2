#include "stream/keyed/row_deletes.h"

#include <algorithm>
#include <mutex>
#include <ranges>
#include <set>
#include <utility>

#include "table/write/data_files.h"

namespace calve {
namespace {

// A partition's small delete files are merged when there are this many, counting the new one, and the others together
// are some times the largest. So a position is rewritten a logarithmic number of times.
constexpr size_t kLeastMergedFiles = 8;
constexpr int64_t kMergeGrowth = 3;

class DeletePlanner {
 public:
  DeletePlanner(const Table& table, const TrackedFiles* tracked)
      : table_(&table),
        tracked_(tracked),
        uses_vectors_(table.metadata().format_version >= 3),
        by_file_(uses_vectors_ || KeepsDeletesByFile(table.metadata())) {}

  void Add(DeletedRows rows) {
    const TrackedFile* file = tracked_ != nullptr ? tracked_->Find(rows.file->location) : nullptr;
    if (file != nullptr && HasNoRowLeft(*file, rows.positions)) {
      result_.removed.push_back(file->entry.file);
      emptied_.insert(file);
      return;
    }
    if (file != nullptr && by_file_) {
      rows.positions.Add(file->deleted);
      for (const TrackedDeletes* earlier : tracked_->DeletesNaming(*file)) {
        if (earlier->positions.size() == 1) replaced_.insert(earlier);
      }
    }
    groups_[by_file_ ? rows.file->location : PartitionScope(*rows.file)].push_back(std::move(rows));
  }

  RowDeletes Write(NewFiles& written) && {
    if (tracked_ != nullptr) DropDeadDeletes();
    std::vector<const std::vector<DeletedRows>*> groups;
    for (auto& [scope, rows] : groups_) {
      if (tracked_ != nullptr && !by_file_) MergeSmallFiles(scope, rows);
      groups.push_back(&rows);
    }
    for (const TrackedDeletes* deletes : replaced_) result_.removed.push_back(deletes->entry->file);

    const WriteTarget target = WriteTargetOf(*table_, {});
    std::mutex mutex;
    table_->runtime().executor->ParallelFor(groups.size(), [&](size_t at) {
      const std::vector<DeletedRows>& rows = *groups[at];
      const std::string name = table_->runtime().random->Uuid();
      const std::vector<DataFile> files = uses_vectors_ ? std::vector{WriteDeletionVector(target, name, rows.front())}
                                                        : WritePositionDeletes(target, name, rows);
      written.Add(files);
      if (files.size() != 1) return;
      const std::scoped_lock lock(mutex);
      PositionsByPath& contents = result_.contents[files.front().location];
      for (const DeletedRows& one : rows) contents.emplace(one.file->location, one.positions);
    });
    return std::move(result_);
  }

 private:
  // Another engine's deletes may name positions that the file does not have.
  static bool HasNoRowLeft(const TrackedFile& file, const PositionSet& more) {
    const int64_t rows = file.entry.file.record_count;
    return file.deleted.size() + more.size() >= rows && std::ssize(file.deleted.Between(0, rows)) + more.size() == rows;
  }

  // Null if the file has gone or is going, or if the deletes do not apply to it.
  const TrackedFile* StayingFile(const TrackedDeletes& deletes, const std::string& path) const {
    const TrackedFile* file = tracked_->Find(path);
    return file != nullptr && !emptied_.contains(file) && Reaches(deletes, *file) ? file : nullptr;
  }

  void DropDeadDeletes() {
    std::set<const TrackedDeletes*> near;
    for (const TrackedFile* file : emptied_) near.insert_range(tracked_->DeletesNaming(*file));
    for (const TrackedDeletes* deletes : near) {
      const auto stays = [&](const std::string& path) { return StayingFile(*deletes, path) != nullptr; };
      if (std::ranges::none_of(deletes->positions | std::views::keys, stays)) replaced_.insert(deletes);
    }
  }

  std::vector<const TrackedDeletes*> ChooseMerged(const std::string& scope, int64_t new_positions) const {
    const int64_t full_bytes =
        GetInteger(table_->metadata().properties, "write.delete.target-file-size-bytes", int64_t{64} << 20) / 2;
    std::vector<const TrackedDeletes*> files = tracked_->DeletesIn(scope);
    std::erase_if(files, [&](const TrackedDeletes* deletes) {
      return replaced_.contains(deletes) || deletes->entry->file.file_size >= full_bytes;
    });
    std::ranges::stable_sort(files, {},
                             [](const TrackedDeletes* deletes) { return deletes->entry->file.record_count; });
    size_t merged = 0;
    int64_t smaller = new_positions;
    for (size_t count = 1; count <= files.size(); ++count) {
      const int64_t largest = files[count - 1]->entry->file.record_count;
      if (count + 1 >= kLeastMergedFiles && largest * kMergeGrowth <= smaller) merged = count;
      smaller += largest;
    }
    files.resize(merged);
    return files;
  }

  void MergeSmallFiles(const std::string& scope, std::vector<DeletedRows>& rows) {
    int64_t new_positions = 0;
    std::map<std::string_view, size_t> numbers;
    for (const DeletedRows& one : rows) {
      new_positions += one.positions.size();
      numbers.emplace(one.file->location, numbers.size());
    }
    for (const TrackedDeletes* deletes : ChooseMerged(scope, new_positions)) {
      replaced_.insert(deletes);
      for (const auto& [path, positions] : deletes->positions) {
        const TrackedFile* file = StayingFile(*deletes, path);
        if (file == nullptr) continue;
        const auto [number, is_new] = numbers.emplace(path, rows.size());
        if (is_new) rows.push_back({.file = &file->entry.file});
        rows[number->second].positions.Add(positions);
      }
    }
  }

  const Table* table_;
  const TrackedFiles* tracked_;
  bool uses_vectors_;
  bool by_file_;

  std::map<std::string, std::vector<DeletedRows>> groups_;  // Each is to be one delete file.
  std::set<const TrackedFile*> emptied_;
  std::set<const TrackedDeletes*> replaced_;
  RowDeletes result_;
};

}  // namespace

RowDeletes DeleteRows(const Table& table, const TrackedFiles* tracked, std::vector<DeletedRows> rows,
                      NewFiles& written) {
  DeletePlanner planner(table, tracked);
  for (DeletedRows& one : rows) planner.Add(std::move(one));
  return std::move(planner).Write(written);
}

}  // namespace calve
