#include "table/rows/key_index.h"

#include <ankerl/unordered_dense.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "base/error.h"
#include "table/rows/file_rows.h"
#include "table/rows/keyed_rows.h"
#include "table/scan/task_reader.h"

// Entries are never erased one by one. A row dies when its file's number is retired or its position is deleted, and the
// entry goes when the key comes again or the table needs room.
namespace calve {
namespace {

constexpr int64_t kPrefetchDistance = 8;

using DeleteEntries = std::vector<std::shared_ptr<const ManifestEntry>>;

DeleteEntries DeletesOnlyIn(const DeleteEntries& these, const DeleteEntries& others) {
  const auto identity = [](const auto& entry) {
    return std::pair<std::string_view, int64_t>(entry->file.location, entry->file.content_offset.value_or(0));
  };
  std::set<std::pair<std::string_view, int64_t>> known;
  for (const auto& entry : others) known.insert(identity(entry));
  DeleteEntries only = these;
  std::erase_if(only, [&](const auto& entry) { return known.contains(identity(entry)); });
  return only;
}

bool HasEqualityDeletes(const DeleteEntries& deletes) {
  return std::ranges::any_of(deletes,
                             [](const auto& entry) { return entry->file.content == FileContent::kEqualityDeletes; });
}

}  // namespace

struct IndexedFile {
  FileTask task;
  PositionSet deleted;

  // Takes the file's deletes in another snapshot. False if positions alone cannot tell which rows are live there.
  bool Update(FileTask next, const TaskReader& reader) {
    const DeleteEntries added = DeletesOnlyIn(next.deletes, task.deletes);
    const DeleteEntries gone = DeletesOnlyIn(task.deletes, next.deletes);
    task = std::move(next);
    if (HasEqualityDeletes(added) || HasEqualityDeletes(gone)) return false;
    if (gone.empty()) {
      if (!added.empty()) deleted.Add(reader.DeletedPositions({.data = task.data, .deletes = added}));
      return true;
    }
    PositionSet restored = std::exchange(deleted, reader.DeletedPositions(task));
    restored.Remove(deleted);
    return restored.empty();
  }
};

class KeyIndex::State {
 public:
  State(std::vector<FieldId> key, int64_t memory_bytes, KeyScope scope)
      : key_(std::move(key)), memory_bytes_(memory_bytes), scope_(std::move(scope)) {
    Clear();
  }

  const std::vector<FieldId>& key() const { return key_; }
  const FileTask& TaskOf(uint32_t file) const { return files_.at(file).task; }
  int64_t memory() const { return places_.memory() + repeated_bytes_; }

  void Clear() {
    manifest_list_.clear();
    files_.clear();
    places_ = EmptyMap();
    repeated_.clear();
    repeated_bytes_ = 0;
    next_number_ = 0;
  }

  void Follow(const Table& table, const Snapshot* snapshot) {
    const Schema& columns = table.metadata().schema();
    const Schema schema = WithPosition(SelectFields(columns, ResolveKey(columns, key_)));
    // Not by the snapshot's id, which a transaction gives to different contents on each attempt.
    if (snapshot != nullptr && !manifest_list_.empty() && snapshot->manifest_list == manifest_list_) return;
    std::vector<FileTask> tasks = PlanFileTasks(table, snapshot, scope_.filter);
    if (tasks.size() > UINT32_MAX - next_number_) Clear();

    const TaskReader reader(table, schema, scope_.filter);
    const std::vector<uint32_t> unread = Reconcile(std::move(tasks), reader, *table.runtime().executor);
    ForgetDeadRepeats();
    if (unread.size() == files_.size() && !scope_.wanted) StartAfresh();
    table.runtime().executor->ParallelFor(unread.size(), [&](size_t at) {
      reader.Read(TaskOf(unread[at]), [&](const Batch& rows) { Insert(unread[at], schema, *rows); });
    });
    manifest_list_ = snapshot != nullptr ? snapshot->manifest_list : "";
  }

  void Find(const RowKeys& keys, int64_t count, const std::function<void(int64_t, RowPlace)>& visit) const {
    for (int64_t row = 0; row < count; ++row) {
      if (row + kPrefetchDistance < count) places_.Prefetch(keys[row + kPrefetchDistance]);
      if (const auto place = places_.Find(keys[row]); place && IsLive(*place)) visit(row, *place);
      if (const auto more = repeated_.find(keys[row]); more != repeated_.end()) {
        for (const RowPlace place : more->second) visit(row, place);
      }
    }
  }

 private:
  bool IsLive(RowPlace place) const {
    const auto file = files_.find(place.file);
    return file != files_.end() && !file->second.deleted.Contains(place.row);
  }

  // Makes `tasks` the index's files, and returns the numbers of those whose keys must be read.
  std::vector<uint32_t> Reconcile(std::vector<FileTask> tasks, const TaskReader& reader, Executor& executor) {
    auto before = std::exchange(files_, {});
    ankerl::unordered_dense::map<std::string, uint32_t> numbers;
    for (const auto& [number, file] : before) numbers.emplace(file.task.data.file.location, number);

    std::vector<IndexedFile> files(tasks.size());
    std::vector<std::optional<uint32_t>> kept(tasks.size());
    executor.ParallelFor(tasks.size(), [&](size_t at) {
      IndexedFile& file = files[at];
      if (const auto known = numbers.find(tasks[at].data.file.location); known == numbers.end()) {
        file.task = std::move(tasks[at]);
      } else {
        file = std::move(before.at(known->second));
        if (file.Update(std::move(tasks[at]), reader)) kept[at] = known->second;
      }
      if (!kept[at]) file.deleted = reader.DeletedPositions(file.task);
    });

    std::vector<uint32_t> unread;
    for (size_t at = 0; at < files.size(); ++at) {
      if (!kept[at]) unread.push_back(next_number_++);
      files_.emplace(kept[at].value_or(next_number_ - 1), std::move(files[at]));
    }
    return unread;
  }

  // No entry is live, and growing in one step is quicker. Equality deletes leave a file's count of rows unknown.
  void StartAfresh() {
    int64_t rows = 0;
    const int64_t most = memory_bytes_ / KeyMap::kBytesPerKey;
    for (const auto& [number, file] : files_) {
      if (HasEqualityDeletes(file.task.deletes)) continue;
      rows += std::clamp<int64_t>(file.task.data.file.record_count - file.deleted.size(), 0, most - rows);
    }
    places_ = EmptyMap();
    places_.Reserve(rows);
  }

  KeyMap EmptyMap() const {
    return KeyMap([this](RowPlace place) { return IsLive(place); });
  }

  void Insert(uint32_t file, const Schema& schema, const arrow::RecordBatch& rows) {
    const std::span<const int64_t> positions = LongsOf(rows, rows.num_columns() - 1);
    if (!positions.empty() && std::cmp_greater(positions.back(), UINT32_MAX)) {
      Fail(ErrorKind::kInvalid, "{} has too many rows to be indexed by key", TaskOf(file).data.file.location);
    }
    const RowKeys keys(schema, key_, rows);
    std::vector<int64_t> wanted;
    for (int64_t row = 0; row < rows.num_rows(); ++row) {
      if (!scope_.wanted || scope_.wanted(keys[row])) wanted.push_back(row);
    }
    const std::scoped_lock lock(mutex_);
    for (int64_t at = 0; const int64_t row : wanted) {
      if (++at + kPrefetchDistance < std::ssize(wanted)) places_.Prefetch(keys[wanted[at + kPrefetchDistance]]);
      const auto other = places_.Put(keys[row], {.file = file, .row = static_cast<uint32_t>(positions[row])});
      if (!other || !IsLive(*other)) continue;
      std::vector<RowPlace>& places = repeated_[std::string(keys[row])];
      repeated_bytes_ += RepeatBytes(keys[row], 1) - (places.empty() ? 0 : RepeatBytes(keys[row], 0));
      places.push_back(*other);
    }
    StayWithinMemory();
  }

  // An estimate, with the tree's node and the vector's spare room.
  static int64_t RepeatBytes(std::string_view key, int64_t places) { return 112 + std::ssize(key) + (16 * places); }

  void ForgetDeadRepeats() {
    repeated_bytes_ = 0;
    for (auto& [key, places] : repeated_) {
      std::erase_if(places, [this](RowPlace place) { return !IsLive(place); });
      repeated_bytes_ += places.empty() ? 0 : RepeatBytes(key, std::ssize(places));
    }
    std::erase_if(repeated_, [](const auto& entry) { return entry.second.empty(); });
  }

  void StayWithinMemory() {
    if (memory() > memory_bytes_) places_.Sweep();
    if (memory() <= memory_bytes_) return;
    Fail(ErrorKind::kIo,
         "the table's keys need more than the {} of memory that their index has. Raise the memory limit",
         FormatByteSize(memory_bytes_));
  }

  std::vector<FieldId> key_;
  int64_t memory_bytes_;
  KeyScope scope_;

  std::string manifest_list_;
  ankerl::unordered_dense::map<uint32_t, IndexedFile> files_;
  uint32_t next_number_ = 0;

  std::mutex mutex_;  // Of the rest, while files are read.
  KeyMap places_;
  std::map<std::string, std::vector<RowPlace>, std::less<>> repeated_;  // The further rows of keys that have several.
  int64_t repeated_bytes_ = 0;
};

KeyIndex::KeyIndex(std::vector<FieldId> key, int64_t memory_bytes, KeyScope scope)
    : state_(std::make_unique<State>(std::move(key), memory_bytes, std::move(scope))) {}

KeyIndex::~KeyIndex() = default;

const std::vector<FieldId>& KeyIndex::key() const { return state_->key(); }

void KeyIndex::Follow(const Table& table, const Snapshot* snapshot) {
  try {
    state_->Follow(table, snapshot);
  } catch (...) {
    state_->Clear();
    throw;
  }
}

void KeyIndex::Find(const RowKeys& keys, int64_t count, const std::function<void(int64_t, RowPlace)>& visit) const {
  state_->Find(keys, count, visit);
}

const FileTask& KeyIndex::TaskOf(uint32_t file) const { return state_->TaskOf(file); }
int64_t KeyIndex::memory() const { return state_->memory(); }

}  // namespace calve
