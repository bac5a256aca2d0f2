#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stream/commit/checkpoint.h"
#include "stream/keyed/change_counts.h"
#include "table/commit/attempt.h"

namespace calve {

struct ByteStrings;

// What a checkpoint does to the table's files on one attempt.
struct FileEdit {
  std::vector<DataFile> added;
  std::vector<DataFile> removed;
  bool removes_all = false;  // Of what was there before.
  Operation operation = Operation::kAppend;
  Properties summary;
};

struct KeyColumns {
  std::vector<FieldId> key;
  FieldId order_by = 0;
};

// The columns that these flags mean in a table. Nothing if it has no key, or lacks one of them.
std::optional<KeyColumns> KeyColumnsOf(const Schema& schema, const std::vector<std::string>& key,
                                       const std::string& order_by);

// The committer's part in a keyed stream: it keeps the index, and turns logs of keys into deletes. For one thread at a
// time. It costs nothing until it is given a log.
class KeyedCommits {
 public:
  struct Options {
    std::string stream;
    int64_t memory_limit = 0;               // The whole ingest's.
    std::function<int64_t()> index_memory;  // Asked before each attempt. Null means a share of the limit.
    std::string spill_folder;
    bool equality_deletes = false;
    std::function<bool()> cancelled;       // Ends the reading of the table's keys. Called from several threads.
    std::function<void(bool)> on_rebuild;  // Told when the reading of all of them begins and ends.
  };

  explicit KeyedCommits(Options options);
  ~KeyedCommits();

  // Reads the table's keys ahead of the first checkpoint, until `cancelled`. What goes wrong is left for that to find.
  void Prepare(const Table& table, const std::vector<FieldId>& key, FieldId order_by,
               const std::function<bool()>& cancelled) noexcept;

  // Applies the checkpoint's log to the attempt's head, writes what that takes, and notes it in `progress`. The attempt
  // has the checkpoint's columns.
  FileEdit Plan(Attempt& attempt, const Checkpoint& checkpoint, Progress& progress);

  // The table's rows that have these keys, which may repeat. A key that several rows have is a kInvalid error.
  std::vector<Batch> ReadRows(const Table& table, const std::vector<FieldId>& key, const ByteStrings& keys);

  // After some attempt at the checkpoint has landed. Deletes what it no longer needs.
  ChangeCounts NoteCommitted(Storage& storage, const Checkpoint& checkpoint) noexcept;

  // Frees its memory. The next log has the table's keys read again.
  void ForgetIndex();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace calve
