#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "maintenance/expiry/expiry.h"
#include "spec/update.h"

// Which snapshots and refs a table keeps. Opens no file.
namespace calve {

struct RetentionPlan {
  std::string skipped;  // Why snapshots that are due stay.
  std::set<SnapshotId> expired;
  std::map<std::string, SnapshotRef, std::less<>> added_tags;
  std::vector<std::string> removed_refs;
  std::vector<StaleConsumer> stale_consumers;
  int64_t retired_ms = 0;  // No expired snapshot was current after this.

  std::vector<Update> Updates(const TableMetadata& table) const;
};

// If `among` is given, no other snapshot is expired.
RetentionPlan PlanRetention(const TableMetadata& table, const ExpiryOptions& options, int64_t now_ms,
                            const std::set<SnapshotId>* among = nullptr);

// Why the table's files may not be deleted; empty if they may.
std::string WhyNoGarbageCollection(const TableMetadata& table);

// A property that counts something. A value below `least` is a kInvalid error.
std::optional<int64_t> FindAtLeast(const TableMetadata& table, std::string_view key, int64_t least);

}  // namespace calve
