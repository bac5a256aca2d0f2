#pragma once

#include <functional>
#include <memory>

#include "sql/streaming/stream_plan.h"
#include "stream/query/stream_query.h"

namespace calve {

// Gives an engine with the session's settings. Called from any thread.
using EngineMaker = std::function<std::unique_ptr<BatchQuery>()>;

// The plan, as the stream protocol runs it. Each writer that is at work has an engine, and so has the committer.
StreamQuery MakeStreamQuery(StreamPlan plan, StreamSource source, const Scope& scope, EngineMaker make_engine);

}  // namespace calve
