#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sql/statement_run.h"
#include "sql/streaming/find_stream.h"
#include "sql/streaming/jobs/settings.h"
#include "stream/monitor/ingest_monitor.h"

namespace calve {

// One streaming INSERT that has been checked, and has changed nothing yet.
class StreamJob {
 public:
  virtual ~StreamJob() = default;

  // On a thread of its own. True if it reached its source's end, and false if the monitor stopped it. `share` is how
  // many jobs share the memory.
  virtual bool Run(IngestMonitor& monitor, int share) = 0;

  std::string label;  // Of what it writes.
  std::string stream;
  bool is_bounded = false;

  // As Folded() gives them.
  std::vector<FullName> reads;
  std::optional<FullName> writes;
};

// A streaming INSERT, taken apart.
struct JobRequest {
  Statement statement;
  std::vector<std::string> target;
  size_t target_offset = 0;
  std::vector<std::string> columns;  // None means all.
  bool by_name = false;
  bool needs_key = false;
  Statement query;

  StreamReading reading;
  StreamSettings settings;
  bool shares_target = false;  // With another statement of its set.
  int earlier_alike = 0;       // Statements of its set that have the same source and target.
};

// A query that cannot run as a stream is a kInvalid error. The scope must stay as it is while the job lives.
std::unique_ptr<StreamJob> PlanTableJob(Scope& scope, Engine& engine, JobRequest request);

// Into a Kafka table.
std::unique_ptr<StreamJob> PlanPublishJob(Scope& scope, const JobRequest& request);

// Runs them side by side until all have ended, or one fails, or the scope is interrupted. If all are bounded they take
// turns, each after those that write what it reads.
void RunJobs(Scope& scope, std::vector<std::unique_ptr<StreamJob>> jobs, ResultSink& sink);

}  // namespace calve
