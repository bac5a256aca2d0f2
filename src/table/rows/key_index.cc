#include "table/rows/key_index.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "table/rows/file_rows.h"
#include "table/rows/index/row_versions.h"
#include "table/rows/keyed_rows.h"
#include "table/scan/task_reader.h"

// Entries are never erased one by one. A row dies when its file's number is retired or its position is deleted, and the
// entry goes when the key comes again or the table needs room.
namespace calve {
namespace {

// An estimate, with the tree's node and the vector's spare room.
int64_t RepeatBytes(std::string_view key, int64_t places) {
  return places == 0 ? 0 : 112 + std::ssize(key) + (64 * places);
}

}  // namespace

KeyIndex::KeyIndex(std::vector<FieldId> key, const KeyRoom& room, KeyScope scope, FieldId order_by)
    : key_(std::move(key)),
      order_by_(order_by),
      memory_bytes_(room.memory_bytes),
      scope_(std::move(scope)),
      files_(key_, scope_.filter),
      places_(room, [this](RowPlace place) { return files_.IsLive(place); }) {}

void KeyIndex::Clear() {
  files_ = TrackedFiles(key_, scope_.filter);
  places_.Clear();
  repeated_.clear();
  repeated_bytes_ = 0;
}

// False if the values are now spelled with other bytes, as when a date becomes a timestamp.
bool KeyIndex::FollowColumns(const Schema& table) {
  std::vector<FieldId> ids = ResolveKey(table, key_);
  if (order_by_ != 0 && !std::ranges::contains(ids, order_by_)) ids.push_back(order_by_);
  const Schema before = std::exchange(columns_, SelectFields(table, ids));
  return std::ranges::all_of(ids, [&](FieldId id) {
    const Field* was = before.FindField(id);
    const Field* is = columns_.FindField(id);
    return was == nullptr || is == nullptr || was->type == is->type || CanPromote(was->type, is->type);
  });
}

void KeyIndex::Follow(const Table& table, const Snapshot* snapshot, KnownFiles known,
                      const std::function<bool()>& cancelled) {
  const auto check = [&] {
    if (cancelled && cancelled()) Fail(ErrorKind::kUnavailable, "stopped while reading the table's keys");
  };
  try {
    if (!FollowColumns(table.metadata().schema())) {
      Clear();
      known = {};
    }
    if (files_.is_running_out_of_numbers()) Clear();
    FollowAids aids{.deletes = std::move(known.deletes), .memory = known.memory, .before_read = check};
    files_.Follow(table, snapshot, aids);
    ForgetDeadRepeats();
    places_.SetMemory(memory_bytes_);
    if (files_.unread().size() == files_.size() && !scope_.wanted) {
      places_.Clear();  // No entry is live, and growing in one step is quicker.
      if (!files_.has_equality_deletes()) places_.Reserve(files_.CountRows());
    }
    TakeKnownRows(known);
    ReadKeys(table, WithPosition(columns_), check);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnavailable) Clear();
    throw;
  } catch (...) {
    Clear();
    throw;
  }
}

void KeyIndex::TakeKnownRows(const KnownFiles& known) {
  constexpr uint32_t kNotTaken = 0;
  std::vector<uint32_t> numbers;
  for (const std::string& location : known.data) {
    const TrackedFile* file = files_.Find(location);
    const bool taken = file != nullptr && files_.unread().contains(file->number) &&
                       files_.EqualityTaskOf(file->number).deletes.empty();
    numbers.push_back(taken ? file->number : kNotTaken);
  }
  if (std::ranges::count(numbers, kNotTaken) == std::ssize(numbers)) return;
  std::vector<KeyEntry> renumbered;
  known.visit_rows([&](std::span<const std::string_view> keys, std::span<const KeyEntry> entries) {
    renumbered.assign(entries.begin(), entries.end());
    for (KeyEntry& entry : renumbered) entry.place.file = numbers[entry.place.file];
    Insert(keys, renumbered);
  });
  for (const uint32_t number : numbers) files_.MarkRead(number);
}

void KeyIndex::ReadKeys(const Table& table, const Schema& schema, const std::function<void()>& check) {
  const std::vector<uint32_t> unread(files_.unread().begin(), files_.unread().end());
  if (unread.empty()) return;
  const TaskReader reader(table, schema, scope_.filter);
  table.runtime().executor->ParallelFor(unread.size(), [&](size_t at) {
    reader.Read(files_.EqualityTaskOf(unread[at]), [&](const Batch& rows) {
      check();
      Insert(unread[at], schema, *rows);
    });
    const std::scoped_lock lock(mutex_);
    files_.MarkRead(unread[at]);
  });
}

void KeyIndex::Insert(uint32_t file, const Schema& schema, const arrow::RecordBatch& rows) {
  const std::span<const int64_t> positions = LongsOf(rows, rows.num_columns() - 1);
  const RowKeys all_keys(schema, key_, rows);
  const RowVersions versions(schema, order_by_, rows);
  std::vector<std::string_view> keys;
  std::vector<KeyEntry> entries;
  for (int64_t row = 0; row < rows.num_rows(); ++row) {
    if (scope_.wanted && !scope_.wanted(all_keys[row])) continue;
    keys.push_back(all_keys[row]);
    entries.push_back(
        {.place = {.file = file, .row = static_cast<uint32_t>(positions[row])}, .version = versions[row]});
  }
  const std::scoped_lock lock(mutex_);
  Insert(keys, entries);
}

// A row may come twice: after an error, its file is read again from the start.
void KeyIndex::Insert(std::span<const std::string_view> keys, std::span<const KeyEntry> entries) {
  for (size_t at = 0; at < keys.size(); ++at) {
    if (at + kPrefetchDistance < keys.size()) places_.Prefetch(keys[at + kPrefetchDistance]);
    const auto& [place, version] = entries[at];
    if (!files_.IsLive(place)) continue;
    const std::optional<KeyEntry> other = places_.Find(keys[at]);
    if (!other || !files_.IsLive(other->place)) {
      places_.Put(keys[at], place, version);
    } else if (other->place != place) {
      std::vector<Repeat>& repeats = repeated_[std::string(keys[at])];
      repeated_bytes_ += RepeatBytes(keys[at], std::ssize(repeats) + 1) - RepeatBytes(keys[at], std::ssize(repeats));
      repeats.push_back({.place = place, .version = std::string(version)});
    }
  }
  if (repeated_bytes_ <= memory_bytes_) return;
  Fail(ErrorKind::kIo,
       "so many of the table's rows share a key that they need more than the {} of memory that the index has. Choose a "
       "key that is unique, or raise the memory limit",
       FormatByteSize(memory_bytes_));
}

void KeyIndex::ForgetDeadRepeats() {
  repeated_bytes_ = 0;
  for (auto& [key, repeats] : repeated_) {
    std::erase_if(repeats, [this](const Repeat& repeat) { return !files_.IsLive(repeat.place); });
    repeated_bytes_ += RepeatBytes(key, std::ssize(repeats));
  }
  std::erase_if(repeated_, [](const auto& entry) { return entry.second.empty(); });
}

std::span<const KeyEntry> KeyIndex::Find(std::string_view key) {
  found_.clear();
  if (const auto entry = places_.Find(key); entry && files_.IsLive(entry->place)) found_.push_back(*entry);
  if (const auto more = repeated_.find(key); more != repeated_.end()) {
    for (const Repeat& repeat : more->second) found_.push_back({.place = repeat.place, .version = repeat.version});
    const auto order = [](const KeyEntry& entry) { return std::pair(entry.place.file, entry.place.row); };
    std::ranges::sort(found_, {}, order);
    found_.erase(std::ranges::unique(found_, {}, order).begin(), found_.end());
  }
  return found_;
}

}  // namespace calve
