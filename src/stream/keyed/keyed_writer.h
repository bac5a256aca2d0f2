#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "stream/keyed/key_log.h"
#include "table/write/writer_pool.h"

namespace calve {

// Writes the rows of a keyed stream in parallel, and logs their keys in source order. Destroyed without Close(), it
// deletes what it wrote.
class KeyedWriter {
 public:
  struct Options {
    std::string scratch_folder;
    int64_t memory_limit = 0;  // The whole ingest's.
    bool equality_deletes = false;
  };

  KeyedWriter(std::shared_ptr<Storage> storage, const Runtime& runtime, Options options);
  ~KeyedWriter();
  KeyedWriter(const KeyedWriter&) = delete;
  KeyedWriter& operator=(const KeyedWriter&) = delete;

  // Gives a piece its place in the order, and returns the work of writing it, which may run beside other pieces'.
  // `rows` may be null.
  std::function<void()> Admit(std::shared_ptr<const WriteTarget> target, Batch rows,
                              std::shared_ptr<const Changes> changes);

  // Puts its data files in front of `files`. Null if there was no change. All belongs to the caller.
  std::shared_ptr<const KeyLog> Close(std::vector<DataFile>& files);

 private:
  using Target = std::shared_ptr<const WriteTarget>;

  void Write(int64_t number, const Target& target, const Batch& rows, const Changes& changes);
  void WritePatches(const Target& target, const Changes& changes, KeyLogPiece& piece);
  void KeepKeyColumns(const Target& target, const Batch& rows, const Changes& changes);
  void WriteEqualityFiles();
  void Log(int64_t number, KeyLogPiece piece);

  std::shared_ptr<Storage> storage_;
  Runtime runtime_;
  Options options_;
  WriterPool rows_;
  WriterPool patch_rows_;

  std::mutex mutex_;       // Of the rest.
  std::string master_id_;  // If the table is encrypted.
  KeyLog log_;
  int64_t log_bytes_ = 0;
  int64_t admitted_ = 0;
  int64_t logged_ = 0;
  std::map<int64_t, KeyLogPiece> early_;  // Those that wait for one before them.
  Target patched_target_;
  Target patch_target_;
  Target keys_target_;
  std::vector<Batch> key_columns_;  // For equality deletes.
  int64_t key_column_bytes_ = 0;
};

}  // namespace calve
