#include "simulation/world.h"

#include <algorithm>
#include <iostream>
#include <utility>

#include "base/error.h"
#include "simulation/process.h"

namespace calve::simulation {
namespace {

constexpr int64_t kStartMillis = 1'767'225'600'000;  // 2026-01-01
constexpr size_t kMostSteps = 200'000;
constexpr int kMostFaultsAtOnce = 4;

// Damage and wrong usage are never the effect of a fault.
bool IsExplicable(const Error& error) {
  return error.kind() == ErrorKind::kConflict || error.kind() == ErrorKind::kIo ||
         error.kind() == ErrorKind::kUnavailable || error.kind() == ErrorKind::kOutcomeUnknown;
}

}  // namespace

World::World(const Schedule& schedule)
    : schedule_(schedule),
      dice_(std::make_shared<Dice>(schedule.seed)),
      scheduler_(*dice_),
      is_hadoop_(dice_->OneIn(3)),
      steps_per_fault_(dice_->Between(40, 160)),
      steps_per_switch_(1 << dice_->Between(1, 5)) {}

World::~World() = default;

int64_t World::WallMillis() const { return kStartMillis + scheduler_.now().count(); }

void World::Launch(std::string name, Program program) {
  Process& process = *processes_.emplace_back(
      std::make_unique<Process>(*this, Format("{}-{}", name, processes_.size()), std::move(program)));
  if (has_lost_power_) process.Kill();
  tasks_.push_back(process.runtime().executor->Spawn([this, &process] {
    try {
      process.program()(process);
      Say(Format("{} ends", process.name()));
    } catch (const Error& error) {
      Say(Format("{} fails: {}", process.name(), error.what()));
      if (!process.is_dead() && !IsExplicable(error)) NoteFailure(Format("{}: {}", process.name(), error.what()));
    } catch (const std::exception& error) {
      NoteFailure(Format("{} threw {}", process.name(), error.what()));
    }
  }));
}

void World::Settle() {
  while (!tasks_.empty()) std::exchange(tasks_, {}).clear();
  processes_.clear();
  if (std::exchange(has_lost_power_, false)) disk_.LosePower(kWarehouse, *dice_);
}

void World::BeginFaults(std::function<void()> other_writer) {
  other_writer_ = std::move(other_writer);
  faults_left_ = kMostFaultsAtOnce;
}

void World::EndFaults() {
  faults_left_ = 0;
  disk_full_until_ = outage_until_ = {};
  trace_.steps_under_faults = std::ssize(trace_.steps);
}

Fault World::ChooseFault(Step step) {
  if (faults_left_ == 0) return Fault::kNone;
  if (const auto& only = schedule_.only) return only->step + 1 == std::ssize(trace_.steps) ? only->fault : Fault::kNone;
  const bool is_overdue = trace_.faults.empty() && std::ssize(trace_.steps) >= steps_per_fault_ - 35;
  if (!is_overdue && !dice_->OneIn(step == Step::kSwap ? 5 : steps_per_fault_)) return Fault::kNone;
  while (true) {
    const auto fault = static_cast<Fault>(dice_->Between(1, kFaultNames.size() - 1));
    if (CanStrike(fault, step)) return fault;
  }
}

Fault World::Before(Process& process, Step step, std::string_view what) {
  process.FailIfDead();
  Assert(trace_.steps.size() < kMostSteps, "the run comes to an end");
  trace_.steps.push_back(step);
  const Fault fault = ChooseFault(step);
  trace_.digest = (trace_.digest * 1'000'003) ^ std::hash<std::string_view>()(what);
  if (schedule_.is_verbose)
    Say(Format("step {} {} {} {}", trace_.steps.size() - 1, process.name(), "RWSDC"[static_cast<int>(step)], what));
  scheduler_.Advance(Milliseconds(1));
  if (fault != Fault::kNone) {
    Say(Format("{} strikes {}", NameOf(fault), process.name()));
    ++trace_.faults[fault];
    --faults_left_;
    Strike(process, fault);
  }
  if (dice_->OneIn(steps_per_switch_)) scheduler_.Yield();
  while (scheduler_.now() < process.frozen_until) scheduler_.Sleep(process.frozen_until - scheduler_.now());

  process.FailIfDead();
  if (fault == Fault::kError) Fail(ErrorKind::kIo, "cannot reach {}: input/output error", what);
  if (scheduler_.now() < outage_until_) Fail(ErrorKind::kUnavailable, "cannot reach {}: timed out", what);
  if (IsDiskFull() && CanStrike(Fault::kFullDisk, step))
    Fail(ErrorKind::kIo, "cannot write {}: the disk is full", what);
  return fault;
}

Milliseconds World::SomeSeconds() { return Milliseconds(dice_->Between(1, 1 << dice_->Between(5, 13))); }

void World::Strike(Process& process, Fault fault) {
  constexpr Milliseconds kFreeze{10'000};
  switch (fault) {
    case Fault::kCrash:
      process.Kill();
      break;
    case Fault::kPowerLoss:
      has_lost_power_ = true;
      std::ranges::for_each(processes_, &Process::Kill);
      break;
    case Fault::kSignal:
      process.monitor().stop = true;
      break;
    case Fault::kOutage:
      outage_until_ = scheduler_.now() + SomeSeconds();
      break;
    case Fault::kFullDisk:
      disk_full_until_ = scheduler_.now() + SomeSeconds();
      break;
    case Fault::kStall:
      scheduler_.Sleep(SomeSeconds());
      break;
    case Fault::kZombie:
      process.frozen_until = scheduler_.now() + (dice_->OneIn(2) ? kFreeze : SomeSeconds());
      Launch("successor", process.program());
      break;
    case Fault::kOtherWriter:
      process.frozen_until = scheduler_.now() + kFreeze;
      other_writer_();
      break;
    default:
      break;
  }
}

void World::NoteAcknowledged(const TableName& name, const TableMetadata& table) {
  acknowledged_[name] = std::max(acknowledged_[name], table.last_sequence_number);
}

void World::Say(std::string_view line) const {
  if (schedule_.is_verbose) std::cout << Format("{:>10} {}\n", scheduler_.now().count(), line) << std::flush;
}

void World::NoteFailure(std::string message) {
  Say("FAILURE: " + message);
  trace_.failures.push_back(std::move(message));
}

}  // namespace calve::simulation
