#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "simulation/disk.h"
#include "simulation/faults.h"
#include "simulation/scheduler.h"

namespace calve::simulation {

class Process;

// All that decides a run.
struct Schedule {
  uint64_t seed = 0;

  // If set, the scenario is a short one, and this is its only fault.
  struct Only {
    int64_t step = -1;
    Fault fault = Fault::kNone;
  };
  std::optional<Only> only;

  bool is_verbose = false;
};

// What a run did.
struct Trace {
  std::vector<Step> steps;
  int64_t steps_under_faults = 0;  // The first so many, in a short scenario.
  std::map<Fault, int64_t> faults;
  uint64_t digest = 0;  // Of every step, in order.
  std::vector<std::string> failures;
};

// One machine: its disk, its clock, the processes on it, and the faults that strike them.
class World {
 public:
  static constexpr std::string_view kWarehouse = "/simulated/warehouse";

  using Program = std::function<void(Process&)>;

  explicit World(const Schedule& schedule);
  ~World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  Dice& dice() { return *dice_; }
  const std::shared_ptr<Dice>& random() const { return dice_; }
  Scheduler& scheduler() { return scheduler_; }
  Disk& disk() { return disk_; }
  int64_t WallMillis() const;

  // Whether the catalog is a Hadoop one. If not, it keeps its pointers as a database would, safe from the disk's
  // faults.
  bool is_hadoop() const { return is_hadoop_; }
  std::map<TableName, std::string>& pointers() { return pointers_; }

  // Starts a process. An error that no fault or rival can explain is a failure.
  void Launch(std::string name, Program program);

  // Waits for every process to end. If the power was cut, the disk then shows it.
  void Settle();

  // Faults strike between these two. `other_writer` starts the process for Fault::kOtherWriter.
  void BeginFaults(std::function<void()> other_writer);
  void EndFaults();

  // Called before each I/O call. It may wait, kill or throw; a fault of the swap is returned for the caller to act out.
  Fault Before(Process& process, Step step, std::string_view what);
  bool IsDiskFull() const { return scheduler_.now() < disk_full_until_; }

  // The catalog has told a process that this version is in place, so the table may never again be older.
  void NoteAcknowledged(const TableName& name, const TableMetadata& table);
  SequenceNumber acknowledged(const TableName& name) { return acknowledged_[name]; }

  void Say(std::string_view line) const;
  void NoteFailure(std::string message);
  const Trace& trace() const { return trace_; }

 private:
  Fault ChooseFault(Step step);
  void Strike(Process& process, Fault fault);
  Milliseconds SomeSeconds();

  Schedule schedule_;
  std::shared_ptr<Dice> dice_;
  Scheduler scheduler_;
  Disk disk_;
  bool is_hadoop_;
  int steps_per_fault_;
  int steps_per_switch_;
  std::map<TableName, std::string> pointers_;
  std::map<TableName, SequenceNumber> acknowledged_;

  std::vector<std::unique_ptr<Process>> processes_;
  std::vector<std::unique_ptr<Task>> tasks_;
  std::function<void()> other_writer_;
  int faults_left_ = 0;
  bool has_lost_power_ = false;
  Milliseconds disk_full_until_{};
  Milliseconds outage_until_{};
  Trace trace_;
};

}  // namespace calve::simulation
