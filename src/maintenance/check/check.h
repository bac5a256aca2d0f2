#pragma once

#include <optional>
#include <string>
#include <vector>

#include "table/table.h"

namespace calve {

struct CheckOptions {
  bool deep = false;             // Also read every file, and compare what it holds with what the table says of it.
  std::vector<std::string> key;  // The columns that `deep` holds to be unique. None means the identifier fields.
  int64_t memory_limit = int64_t{1} << 30;  // For those keys.
};

struct Finding {
  bool is_damage = true;  // Otherwise a warning: a flaw that other writers are known to leave, and readers bear.
  std::string rule;
  std::string file;
  std::optional<SnapshotId> snapshot_id;  // The newest snapshot in which it was seen.
  std::string detail;
};

struct CheckReport {
  std::vector<Finding> findings;
  int64_t snapshots = 0;
  int64_t manifests = 0;
  int64_t files = 0;  // Data and delete files.

  int64_t damage() const;  // How many of the findings are damage.
};

// Verifies the table's metadata and every snapshot that it keeps. Damage is a finding and never ends the check; only a
// passing fault (kUnavailable) or a wrong option is thrown. It changes nothing, and may run beside writers.
CheckReport CheckTable(const Table& table, const CheckOptions& options = {});

}  // namespace calve
