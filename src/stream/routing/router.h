#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stream/routing/record_splitter.h"
#include "stream/routing/routed_tables.h"

namespace calve {

struct RoutingPlan {
  int64_t records = 0;  // At most.
  int64_t bytes = 0;    // Of memory, about.
  Milliseconds deadline{};
};

// What was read for one checkpoint.
struct RoutedRound {
  int64_t records = 0;
  int64_t routed = 0;    // Those of them that went to a table.
  bool is_last = false;  // The source has ended, or was told to stop.

  // What else stopped the reading. The records before it are good.
  std::optional<RoutedTables::Fault> fault;
};

// Reads the source, moves the mark's positions, and hands each record to its table's feed.
class Router {
 public:
  struct Options {
    std::string field;
    std::function<std::string(const std::string& topic)> value_of_topic;  // Used if there is no field.
    FormatOptions format;
    OnError on_error = OnError::kFail;
  };

  Router(Source& source, LowWaterMark& mark, RoutedTables& tables, Options options, IngestMonitor& monitor);

  RoutedRound Read(const RoutingPlan& plan);

  // Goes back to the mark.
  void Rewind();

 private:
  bool AwaitChunks(const RoutingPlan& plan, RoutedRound& round);
  void Fetch(bool stopping);
  void DealFront(const RoutingPlan& plan, RoutedRound& round);
  void Deal(const RoutedRecord& record, size_t end, const std::string& topic_value, RoutedRound& round);

  Source& source_;
  LowWaterMark& mark_;
  RoutedTables& tables_;
  Options options_;
  IngestMonitor& monitor_;
  Runtime runtime_;
  std::vector<std::unique_ptr<RecordSplitter>> splitters_;

  std::deque<SplitChunk> backlog_;
  std::optional<Error> source_error_;  // It follows the backlog.
  int64_t bytes_ = 0;                  // Held for this round.

  bool has_warned_ = false;

  // How much of the backlog's first chunk has been taken.
  size_t taken_records_ = 0;
  size_t taken_size_ = 0;
  int64_t taken_lines_ = 0;
};

}  // namespace calve
