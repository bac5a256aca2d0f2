#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include "base/runtime.h"
#include "catalog/hive/metastore_client.h"

namespace calve {

struct MetastoreLockOptions {
  Milliseconds timeout{180'000};  // How long to wait for it.
  Milliseconds lease{20'000};     // How long we may be silent before another Calve takes us for dead.
};

// The exclusive lock on a table that every engine takes for a commit, held until destruction.
//
// The metastore frees a dead client's lock only after five minutes, and only if its housekeeping runs. So a lock of
// Calve's states a lease in its name, and a Calve that waits removes those whose heartbeat is older. It never removes
// another engine's.
class MetastoreLock {
 public:
  // A lock that is not granted in time is kUnavailable.
  MetastoreLock(MetastoreClient& client, std::string database, std::string table, MetastoreLockOptions options,
                Runtime runtime);
  ~MetastoreLock();
  MetastoreLock(const MetastoreLock&) = delete;
  MetastoreLock& operator=(const MetastoreLock&) = delete;

  // Whether it is certainly still ours. Asks the server if the last heartbeat is not recent.
  bool IsHeld();

 private:
  bool Request();
  void Await();
  std::vector<ThriftValue> LocksOnTable();
  void RemoveAbandoned();
  void Heartbeat();
  void Unlock(int64_t id);
  void Release() noexcept;

  MetastoreClient& client_;
  std::string database_;
  std::string table_;
  MetastoreLockOptions options_;
  Runtime runtime_;
  std::string agent_;
  int64_t id_ = 0;
  std::atomic<Milliseconds> heard_at_{};  // No later than the server last heard from us.
  std::atomic<bool> is_lost_ = false;
  std::jthread heart_;
};

}  // namespace calve
