#pragma once

#include <map>
#include <string>
#include <vector>

#include "maintenance/expiry/reachability.h"
#include "table/commit/expiry_records.h"

namespace calve {

// Deletes the files of expiry records once their grace has passed. It reads a record once while it waits, and once
// more when it is due.
class WaitingFiles {
 public:
  struct Sweep {
    int64_t retired_by_ms = 0;  // Records up to this time are due.
    bool dry_run = false;
    Reachability::Pace pace;
  };

  // Spares a file that the refreshed table reaches, or that a later record names too. Returns how many went.
  int64_t DeleteDue(Table& table, Reachability& reachable, const Sweep& sweep);

  // As of the last call.
  int64_t count() const;

 private:
  void Remember(Storage& storage, const std::vector<StoredExpiryRecord>& records, const Reachability::Pace& pace);

  std::map<std::string, std::vector<uint64_t>> waiting_;  // The NameKey()s of each record that is not due.
};

}  // namespace calve
