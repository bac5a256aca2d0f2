#include "stream/monitor/ingest_monitor.h"

namespace calve {

IngestMonitor& IngestMonitor::ForTable(const std::string& table) {
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<IngestMonitor>& monitor = tables_[table];
  if (!monitor) {
    monitor = std::make_unique<IngestMonitor>();
    monitor->parent_ = this;
  }
  return *monitor;
}

std::map<std::string, const IngestMonitor*> IngestMonitor::tables() const {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, const IngestMonitor*> tables;
  for (const auto& [name, monitor] : tables_) tables.emplace(name, monitor.get());
  return tables;
}

int64_t IngestMonitor::Total(std::atomic<int64_t> IngestMonitor::* counter) const {
  int64_t total = this->*counter;
  for (const auto& [name, monitor] : tables()) total += monitor->*counter;
  return total;
}

}  // namespace calve
