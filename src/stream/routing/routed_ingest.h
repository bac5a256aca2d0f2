#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "stream/ingest.h"

namespace calve {

struct RoutingOptions {
  std::string topic_pattern;  // A regular expression for whole names. Its first group, if any, names the table.
  std::string field;          // A path such as source.table. If given, it names the table.
  int64_t most_tables = 1000;

  bool is_on() const { return !topic_pattern.empty() || !field.empty(); }
};

// As Ingest(), but the name in `options.table` has a {} that each record's topic or field fills in. The limits on
// memory and threads hold for all tables together.
bool IngestRouted(const std::shared_ptr<Catalog>& catalog, const std::shared_ptr<Storage>& source_storage,
                  const IngestOptions& options, const RoutingOptions& routing, const Runtime& runtime,
                  IngestMonitor& monitor);

}  // namespace calve
