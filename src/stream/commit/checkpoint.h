#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "data/arrow_schema.h"
#include "spec/data_file.h"
#include "spec/update.h"
#include "storage/storage.h"
#include "stream/progress/progress.h"

namespace calve {

struct KeyLog;

// Finished data files, and the source positions that they bring the table to.
struct Checkpoint {
  int64_t number = 0;   // From 1 in each run.
  int64_t records = 0;  // The good ones.
  std::vector<DataFile> files;
  std::shared_ptr<const KeyLog> keys;  // Null unless it changes rows by key.
  std::vector<Batch> deltas;           // For a MergeHook. A checkpoint that has any waits in memory.
  std::optional<StagedLetters> letters;
  bool overwrites = false;                        // It replaces the table's rows and all progress.
  std::function<bool(const DataFile&)> replaces;  // If set: the live files that go. It is not stored.
  std::vector<Advance> advances;
  std::vector<TopicAdvance> topic_advances;

  // The table that the files were written for. Its properties say if it is encrypted; the rest matter only if the
  // commit creates it.
  TableDefinition table;
  Properties column_notes;

  // What that schema grew from.
  Schema base_schema;
  FieldId base_last_column_id = 0;
};

// Leaves the checkpoint on storage as a manifest, any log of keys and a description, and returns the location of the
// latter.
std::string StoreCheckpoint(Storage& storage, const std::string& folder, const std::string& run_id,
                            const Checkpoint& checkpoint);

Checkpoint LoadCheckpoint(Storage& storage, const std::string& location);

// For one that certainly was not committed.
void DeleteFilesOf(Storage& storage, const Checkpoint& checkpoint);

// Leaves its data files.
void DeleteStoredCheckpoint(Storage& storage, const std::string& location);

}  // namespace calve
