#pragma once

#include <string>
#include <vector>

#include "sql/streaming/jobs/job.h"
#include "sql/streaming/stream_plan.h"
#include "table/table.h"

// How a job finds its own position again, and no other query's.
namespace calve {

// The same for as long as the query, its source and what its table makes of them stay the same, however they are laid
// out. `session` is what CopySessionState() gives.
std::string FingerprintOf(const JobRequest& request, const Sink& sink, const std::vector<std::string>& session);

// 'pipeline.name', or else a name that follows from what the job reads.
std::string StreamNameOf(const JobRequest& request, const std::string& fingerprint);

// Fails with kUsage if the stream's position is another query's, or a new stream would take or count rows twice.
void CheckResumption(const Scope& scope, const JobRequest& request, const Table& table, const std::string& stream,
                     const std::string& fingerprint, bool is_aggregate);

}  // namespace calve
