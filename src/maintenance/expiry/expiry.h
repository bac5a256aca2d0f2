#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "table/table.h"

namespace calve {

struct ExpiryOptions {
  // In place of the table's history.expire.* properties. A ref's own settings still win.
  std::optional<int64_t> older_than_ms;  // Since 1970.
  std::optional<int64_t> retain_last;

  // These go whatever their age. One that a ref names is a kUsage error.
  std::vector<SnapshotId> snapshot_ids;

  // In place of the table's calve.history.file-grace-ms.
  std::optional<Milliseconds> file_grace;

  // For calls beside a stream: snapshots go only once they are a tenth of those kept, so most calls commit nothing.
  bool batched = false;

  // Changes nothing; the result is the plan.
  bool dry_run = false;

  // Called between files, and never during a commit. It may sleep, or throw to stop the work.
  std::function<void()> pace;
};

// Files, by what they were to the table.
struct FileCounts {
  int64_t data_files = 0;
  int64_t position_delete_files = 0;  // Puffin files of deletion vectors too.
  int64_t equality_delete_files = 0;
  int64_t manifests = 0;
  int64_t manifest_lists = 0;
  int64_t statistics_files = 0;
  int64_t private_files = 0;

  int64_t total() const {
    return data_files + position_delete_files + equality_delete_files + manifests + manifest_lists + statistics_files +
           private_files;
  }
};

// A consumer whose position has left the retained window, or has been behind for a day.
struct StaleConsumer {
  std::string name;
  SnapshotId snapshot_id = 0;
  int64_t timestamp_ms = 0;  // Of that snapshot.
};

struct ExpiryResult {
  std::string skipped;  // Why nothing could be expired, if so.
  std::vector<SnapshotId> expired;
  std::vector<std::string> added_tags;
  std::vector<std::string> removed_refs;
  std::vector<StaleConsumer> stale_consumers;
  FileCounts released;        // Reached by the expired snapshots alone. They go once their grace has passed.
  int64_t deleted_files = 0;  // Released by this call or an earlier one.
  int64_t waiting_files = 0;  // Still in their grace.
};

// Expires one table's snapshots, keeps its hourly and daily tags, and deletes the files whose grace has passed. It
// remembers what the table reaches, so a call reads only what was written since the last: keep one for a whole run.
// It does not ask IsUpkeepEnabled() for leave; a table without upkeep gets Iceberg's default retention and no tags.
//
// Use from one thread at a time. After any error the table is whole, and Run() may be called again.
class Expirer {
 public:
  Expirer();
  Expirer(Expirer&&) noexcept;
  Expirer& operator=(Expirer&&) noexcept;
  ~Expirer();

  // Refreshes the table first.
  ExpiryResult Run(Table& table, const ExpiryOptions& options = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace calve
