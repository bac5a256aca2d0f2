#include <algorithm>
#include <atomic>
#include <deque>
#include <exception>
#include <span>
#include <utility>

#include "base/error.h"
#include "sql/streaming/jobs/job.h"

namespace calve {
namespace {

constexpr Milliseconds kInterruptPoll{5};

struct RunningJob {
  StreamJob* job = nullptr;
  IngestMonitor monitor;
  std::atomic<bool> has_ended = false;
  bool is_complete = false;
  std::exception_ptr error;
  std::unique_ptr<Task> task;  // Last, so that it ends before what it uses.
};

std::string SummaryOf(const RunningJob& running) {
  const IngestMonitor& monitor = running.monitor;
  std::string text = Format("{}: {} taken", running.job->label, Plural(monitor.records, "record"));
  if (monitor.commits > 0) text += Format(" in {}", Plural(monitor.commits, "commit"));
  if (monitor.bad_records > 0) text += Format(", and {}", Plural(monitor.bad_records, "dead letter"));
  return text;
}

void Start(RunningJob& running, const Scope& scope, int share) {
  running.task = scope.runtime.executor->Spawn([&running, share] {
    try {
      running.is_complete = running.job->Run(running.monitor, share);
    } catch (const Error& error) {
      running.error = std::make_exception_ptr(error.At(Format("INSERT INTO {}", running.job->label)));
    } catch (...) {
      running.error = std::current_exception();
    }
    running.has_ended = true;
  });
}

void RunSideBySide(Scope& scope, std::span<const std::unique_ptr<StreamJob>> jobs, ResultSink& sink) {
  std::deque<RunningJob> all(jobs.size());
  for (size_t at = 0; at < jobs.size(); ++at) {
    all[at].job = jobs[at].get();
    Start(all[at], scope, static_cast<int>(jobs.size()));
  }
  const auto has_ended = [](const RunningJob& running) { return running.has_ended.load(); };
  const auto has_failed = [](const RunningJob& running) { return running.has_ended && running.error; };
  while (!std::ranges::all_of(all, has_ended) && !scope.interrupted && std::ranges::none_of(all, has_failed)) {
    scope.runtime.clock->Sleep(kInterruptPoll);
  }
  const auto first_failure = std::ranges::find_if(all, has_failed);
  for (RunningJob& running : all) running.monitor.stop = true;
  for (RunningJob& running : all) running.task->Join();
  if (first_failure != all.end()) std::rethrow_exception(first_failure->error);
  for (const RunningJob& running : all) {
    if (running.error) std::rethrow_exception(running.error);
    sink.Remark(SummaryOf(running));
  }
  for (const RunningJob& running : all) {
    if (running.is_complete || !running.job->is_bounded) continue;
    Fail(ErrorKind::kUnavailable, "INSERT INTO {} was interrupted. The same statement goes on from its last checkpoint",
         running.job->label);
  }
}

}  // namespace

void RunJobs(Scope& scope, std::vector<std::unique_ptr<StreamJob>> jobs, ResultSink& sink) {
  if (!std::ranges::all_of(jobs, &StreamJob::is_bounded)) {
    RunSideBySide(scope, jobs, sink);
    return;
  }
  while (!jobs.empty()) {
    auto next = std::ranges::find_if(jobs, [&](const auto& job) {
      return std::ranges::none_of(jobs,
                                  [&](const auto& other) { return std::ranges::contains(job->reads, other->writes); });
    });
    if (next == jobs.end()) next = jobs.begin();
    RunSideBySide(scope, {&*next, 1}, sink);
    jobs.erase(next);
  }
}

}  // namespace calve
