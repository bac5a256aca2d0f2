#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cli/command.h"
#include "stream/ingest.h"
#include "stream/monitor/status.h"
#include "stream/monitor/status_server.h"

namespace calve {

struct MetricsFlags {
  std::optional<int> port;
  std::string host = "127.0.0.1";
};

void AddMetricsFlags(CLI::App& command, MetricsFlags& flags);
void AddWatermarkFlags(CLI::App& command, WatermarkOptions& options);

// What surrounds a running ingest: a catalog that waits out outages and, if asked for, the metrics server.
class Supervision {
 public:
  Supervision(const Context& context, const IngestOptions& options, const MetricsFlags& flags, IngestMonitor& monitor);

  std::shared_ptr<Catalog> catalog() const { return catalog_; }

 private:
  std::shared_ptr<PatientCatalog> catalog_;
  std::unique_ptr<IngestStatus> status_;
  std::unique_ptr<StatusServer> server_;
};

}  // namespace calve
