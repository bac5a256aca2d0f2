// Runs fault schedules, and for each that fails prints the command that replays it. See docs/simulation.md.
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <span>

#include "base/text.h"
#include "simulation/scenario.h"

namespace calve::simulation {
namespace {

constexpr std::string_view kUsage = R"(Usage: calve_simulation COMMAND
  random FIRST COUNT         run these seeds, each with faults at random
  sweep FIRST COUNT [STRIDE] run a short scenario for each seed, again for each fault at each (STRIDEth) step
  replay SEED [STEP FAULT]   run one schedule, and show every step
)";

constexpr int kMostFailuresShown = 5;
constexpr unsigned kHangSeconds = 60;

// For a run that ends in a signal.
std::array<char, 128> running{};

void ReportSignal(int signal) {
  std::ignore = write(STDERR_FILENO, running.data(), std::string_view(running.data()).size());
  _exit(128 + signal);
}

std::string ReplayCommand(const Schedule& schedule) {
  const auto& only = schedule.only;
  return Format("calve_simulation replay {}{}\n", schedule.seed,
                only ? Format(" {} {}", only->step, NameOf(only->fault)) : "");
}

class Tally {
 public:
  Trace Run(const Schedule& schedule) {
    running = {};
    ("Crashed or hung: " + ReplayCommand(schedule)).copy(running.data(), running.size() - 1);
    alarm(kHangSeconds);
    Trace trace = Simulate(schedule);
    ++schedules_;
    calm_ += trace.faults.empty() ? 1 : 0;
    steps_ += std::ssize(trace.steps);
    for (const auto& [fault, count] : trace.faults) faults_[fault] += count;
    if (!trace.failures.empty()) Fail(schedule, trace.failures.front());
    return trace;
  }

  void Fail(const Schedule& schedule, std::string_view why) {
    ++failures_;
    std::cout << Format("Failed: {}\n  {}", why, ReplayCommand(schedule)) << std::flush;
  }

  bool has_seen_enough() const { return failures_ >= kMostFailuresShown; }

  int Report() const {
    std::cout << Format("{} schedules, {} calm, {} steps, {} failed. Faults:", schedules_, calm_, steps_, failures_);
    for (const auto& [fault, count] : faults_) std::cout << Format(" {}={}", NameOf(fault), count);
    std::cout << '\n';
    return failures_ > 0 || schedules_ == 0 ? 1 : 0;
  }

 private:
  int64_t schedules_ = 0;
  int64_t calm_ = 0;  // Schedules that ended before any fault struck.
  int64_t steps_ = 0;
  int64_t failures_ = 0;
  std::map<Fault, int64_t> faults_;
};

void RunRandom(Tally& tally, uint64_t seed) {
  constexpr int kSeedsPerRepeat = 50;
  const uint64_t digest = tally.Run({.seed = seed}).digest;
  if (seed % kSeedsPerRepeat == 0 && Simulate({.seed = seed}).digest != digest) {
    tally.Fail({.seed = seed}, "the seed does not replay");
  }
}

void RunSweep(Tally& tally, uint64_t seed, int64_t stride) {
  const Trace calm = tally.Run({.seed = seed, .only = Schedule::Only()});
  for (int64_t step = 0; step < calm.steps_under_faults; ++step) {
    for (size_t number = 1; number < kFaultNames.size() && !tally.has_seen_enough(); ++number) {
      const Schedule schedule{.seed = seed, .only = {{.step = step, .fault = static_cast<Fault>(number)}}};
      const Step kind = calm.steps[step];
      if (!CanStrike(schedule.only->fault, kind) || (kind != Step::kSwap && (step + number) % stride != 0)) continue;
      if (tally.Run(schedule).faults.empty()) tally.Fail(schedule, "the fault did not strike");
    }
  }
}

int RunCommand(const std::vector<std::string>& words) {
  const std::string& command = words.at(0);
  const uint64_t first = std::stoull(words.at(1));
  Tally tally;
  if (command == "replay") {
    Schedule schedule{.seed = first, .is_verbose = true};
    if (words.size() > 2) {
      const auto fault = std::ranges::find(kFaultNames, words.at(3)) - kFaultNames.begin();
      schedule.only = {.step = std::stoll(words[2]), .fault = static_cast<Fault>(fault)};
    }
    tally.Run(schedule);
    return tally.Report();
  }
  if (command != "random" && command != "sweep") throw std::invalid_argument(command);
  for (uint64_t seed = first; seed < first + std::stoull(words.at(2)) && !tally.has_seen_enough(); ++seed) {
    command == "random" ? RunRandom(tally, seed) : RunSweep(tally, seed, words.size() > 3 ? std::stoll(words[3]) : 1);
  }
  return tally.Report();
}

}  // namespace
}  // namespace calve::simulation

int main(int argc, char** argv) {
  for (const int signal : {SIGABRT, SIGALRM}) std::ignore = std::signal(signal, calve::simulation::ReportSignal);
  try {
    return calve::simulation::RunCommand({argv + 1, argv + argc});
  } catch (const std::logic_error& error) {
    std::cerr << calve::simulation::running.data() << error.what() << '\n' << calve::simulation::kUsage;
    return 2;
  }
}
