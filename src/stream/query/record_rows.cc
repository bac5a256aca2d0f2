#include "stream/query/record_rows.h"

#include <utility>

#include "base/log.h"
#include "storage/open_storage.h"
#include "stream/query/stream_query.h"

namespace calve {
namespace {

constexpr int64_t kRecordsPerRound = 100'000;

IngestOptions ForReadingOnly(IngestOptions options) {
  options.follow = false;
  options.kafka.writes_to_group = false;
  const auto as_they_are = [](const Batch& records) { return std::vector<QueryRows>{{.rows = records}}; };
  options.query = std::make_shared<StreamQuery>(StreamQuery{.input = options.query->input, .transform = as_they_are});
  return options;
}

}  // namespace

RecordRows::RecordRows(IngestOptions options, const Opener& open, const Runtime& runtime,
                       std::function<bool()> stopping)
    : options_(ForReadingOnly(std::move(options))),
      stopping_(std::move(stopping)),
      nowhere_(Table::ReadOnly({.storage = OpenStorage({}, runtime)}, runtime)),
      reading_(nowhere_, open(options_, nowhere_), options_, monitor_) {}

Batch RecordRows::Next() {
  while (ready_.empty() && !ended_) {
    RoundPlan plan{.records = kRecordsPerRound, .stopping = stopping_, .gather = [this](const Batch& rows) {
                     ready_.push_back(rows);
                   }};
    if (options_.on_error == OnError::kDeadLetter) plan.reject = [this](const Letter&) { ++bad_records_; };
    const Round round = reading_.Run(std::move(plan));
    if (round.error) throw Error(*round.error);
    ended_ = round.is_last;
    if (ended_ && !round.is_complete) Fail(ErrorKind::kUnavailable, "the reading was interrupted");
    if (ended_ && bad_records_ > 0)
      Log(LogLevel::kWarning, Format("passed over {}", Plural(bad_records_, "bad record")));
  }
  if (ready_.empty()) return nullptr;
  Batch rows = std::move(ready_.front());
  ready_.pop_front();
  return rows;
}

}  // namespace calve
