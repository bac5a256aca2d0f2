#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace calve {

// Shared with a running ingest, to watch it and to stop it. Any thread may use it, and a signal handler may set `stop`.
class IngestMonitor {
 public:
  static constexpr int64_t kUnknown = -1;

  // Whether this monitor, or the one it belongs to, has been told to stop.
  bool stopping() const { return stop || (parent_ != nullptr && parent_->stopping()); }

  // For a process that loads many tables: the monitor of one of them, made at the first call. It lives as long as this
  // one, which then counts only what belongs to no table.
  IngestMonitor& ForTable(const std::string& table);
  std::map<std::string, const IngestMonitor*> tables() const;

  // The sum of a counter over this monitor and those of its tables.
  int64_t Total(std::atomic<int64_t> IngestMonitor::* counter) const;

  std::atomic<bool> stop = false;  // Commit what has been read, and return.

  std::atomic<int64_t> bytes_read = 0;
  std::atomic<int64_t> bytes_expected = kUnknown;
  std::atomic<int64_t> records_read = 0;

  // What is in the table. These hold after an error too.
  std::atomic<int64_t> records = 0;
  std::atomic<int64_t> bad_records = 0;
  std::atomic<int64_t> commits = 0;
  std::atomic<int64_t> files = 0;
  std::atomic<int64_t> file_bytes = 0;
  std::atomic<int64_t> inserted = 0;  // These four are of keyed tables: see ChangeCounts.
  std::atomic<int64_t> updated = 0;
  std::atomic<int64_t> deleted = 0;
  std::atomic<int64_t> outdated = 0;

  // Committed lag: the messages that the source holds and the table does not yet.
  std::atomic<int64_t> lag_records = kUnknown;

  std::atomic<int64_t> pending_checkpoints = 0;  // Written, and not yet committed.
  std::atomic<bool> started = false;             // The table and the source are open.
  std::atomic<bool> source_reachable = true;
  std::atomic<bool> catalog_reachable = true;
  std::atomic<bool> rebuilding_index = false;

  // Background upkeep.
  std::atomic<int64_t> upkeep_runs = 0;
  std::atomic<int64_t> upkeep_failures = 0;
  std::atomic<int64_t> compacted_files = 0;  // Those replaced.
  std::atomic<int64_t> compacted_bytes = 0;  // Those written.
  std::atomic<int64_t> expired_snapshots = 0;

 private:
  const IngestMonitor* parent_ = nullptr;
  mutable std::mutex mutex_;
  std::map<std::string, std::unique_ptr<IngestMonitor>> tables_;
};

}  // namespace calve
