#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "stream/ingest.h"
#include "stream/monitor/patient_catalog.h"

namespace calve {

// Tells how a running ingest is doing, from any thread and without waiting for it or for the catalog.
class IngestStatus {
 public:
  IngestStatus(IngestOptions options, const IngestMonitor& monitor, std::shared_ptr<const PatientCatalog> catalog,
               std::shared_ptr<Storage> sources, Runtime runtime);

  // Why the job is not making progress. None if it is, or if it has nothing to do.
  std::vector<std::string> Obstacles();

  // In Prometheus's text format.
  std::string Metrics();

 private:
  // Since when a table's checkpoints have been seen to wait, with no commit.
  struct Wait {
    int64_t commits = 0;
    Milliseconds since{};
  };

  std::map<std::string, const IngestMonitor*> Tables() const;
  bool IsStalled(const std::string& table, const IngestMonitor& monitor);

  IngestOptions options_;
  const IngestMonitor& monitor_;
  std::shared_ptr<const PatientCatalog> catalog_;
  std::shared_ptr<Storage> sources_;
  Runtime runtime_;
  int64_t start_millis_;

  std::mutex mutex_;
  std::map<std::string, Wait> waits_;
};

}  // namespace calve
