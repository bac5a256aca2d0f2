#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/row_keys.h"
#include "table/rows/index/key_store.h"
#include "table/rows/index/tracked_files.h"

namespace calve {

// Narrows an index to the keys that will be looked up.
struct KeyScope {
  Expression filter;                             // Every row with such a key passes it.
  std::function<bool(std::string_view)> wanted;  // Null wants all. Called from several threads.
};

// What a writer knows of its own files, so that an index need not read them. It is true whether or not they are in the
// table.
struct KnownFiles {
  // Rows' keys and versions, and their places by the number of a file in `data`.
  using Visitor = std::function<void(std::span<const std::string_view> keys, std::span<const KeyEntry> entries)>;

  std::vector<std::string> data;
  std::function<void(const Visitor&)> visit_rows;
  std::map<std::string, PositionsByPath> deletes;
  std::shared_ptr<const TableMemory> memory;  // Of the handle that committed them.
};

// Where the live rows of each key are, across all of a table's partitions. It is a cache of one snapshot, and learns
// nothing from a commit until it follows that: so a failed commit needs no undoing. For one thread at a time.
class KeyIndex {
 public:
  // `key` is as ResolveKey() gives it. With `order_by`, it also holds each row's RowVersions of that column.
  KeyIndex(std::vector<FieldId> key, const KeyRoom& room, KeyScope scope = {}, FieldId order_by = 0);
  KeyIndex(const KeyIndex&) = delete;
  KeyIndex& operator=(const KeyIndex&) = delete;
  ~KeyIndex() = default;

  const std::vector<FieldId>& key() const { return key_; }
  FieldId order_by() const { return order_by_; }

  // Moves to any snapshot of the table, or with null to an empty one, at the cost of what has changed. It reads the
  // keys of files that are new to it, and of those whose equality deletes changed or whose rows came back.
  //
  // `cancelled` is asked now and then from any thread, and ends the work with a kUnavailable error. After any error the
  // index must follow again before it is used; after that kind, it keeps what it had read.
  void Follow(const Table& table, const Snapshot* snapshot, KnownFiles known = {},
              const std::function<bool()>& cancelled = nullptr);

  // The live rows that have the key, until the next call.
  std::span<const KeyEntry> Find(std::string_view key);
  void Prefetch(std::string_view key) const { places_.Prefetch(key); }

  // They number the places.
  const TrackedFiles& files() const { return files_; }

  // It takes effect when it next follows.
  void SetMemory(int64_t bytes) { memory_bytes_ = bytes; }

  int64_t memory() const { return places_.memory() + repeated_bytes_; }

 private:
  struct Repeat {
    RowPlace place;
    std::string version;
  };

  void Clear();
  bool FollowColumns(const Schema& table);
  void TakeKnownRows(const KnownFiles& known);
  void ReadKeys(const Table& table, const Schema& schema, const std::function<void()>& check);
  void Insert(uint32_t file, const Schema& schema, const arrow::RecordBatch& rows);
  void Insert(std::span<const std::string_view> keys, std::span<const KeyEntry> entries);
  void ForgetDeadRepeats();

  std::vector<FieldId> key_;
  FieldId order_by_;
  int64_t memory_bytes_;
  KeyScope scope_;
  Schema columns_;  // The key's and the version's, as they were last seen.
  TrackedFiles files_;

  std::mutex mutex_;  // Of the rest, while files are read.
  KeyStore places_;
  std::map<std::string, std::vector<Repeat>, std::less<>> repeated_;  // The further rows of keys that have several.
  int64_t repeated_bytes_ = 0;
  std::vector<KeyEntry> found_;
};

}  // namespace calve
