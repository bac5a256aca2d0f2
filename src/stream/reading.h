#pragma once

#include <memory>
#include <optional>

#include "stream/pipeline.h"

namespace calve {

SourceOptions SourceOptionsFor(const IngestOptions& options, const Table& table);

// All the sources of a stream into `table`.
std::unique_ptr<Source> OpenSourcesFor(std::shared_ptr<Storage> storage, const IngestOptions& options,
                                       const Table& table);

// A source, read into a destination from where the table stands.
class Reading {
 public:
  Reading(const Table& table, std::unique_ptr<Source> source, const IngestOptions& options, IngestMonitor& monitor);

  Source& source() { return *source_; }
  PositionBook& positions() { return positions_; }
  Destination& destination() { return *destination_; }
  Round Run(RoundPlan plan) { return pipeline_->Run(std::move(plan)); }

  // Goes back to where `table` stands, and keeps the types inferred since.
  void Rewind(const Table& table);

  // The same, but takes the columns from `table` afresh.
  void Restart(const Table& table);

 private:
  std::unique_ptr<Source> source_;
  const IngestOptions& options_;
  IngestMonitor& monitor_;
  std::unique_ptr<Destination> destination_;
  PositionBook positions_;
  std::unique_ptr<Pipeline> pipeline_;
};

}  // namespace calve
