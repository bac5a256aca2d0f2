#include "server/served_upkeep.h"

#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "maintenance/upkeep/background.h"
#include "table/commit/upkeep_property.h"

namespace calve {
namespace {

constexpr Milliseconds kTimeBetweenPokes{250};
constexpr Milliseconds kTimeBetweenWalks = std::chrono::minutes(10);

// Each starts a first round on a thread of its own, so a large catalog is taken up little by little.
constexpr size_t kMostTablesTakenUpAtOnce = 4;

}  // namespace

class ServedUpkeep::Worker {
 public:
  Worker(std::shared_ptr<Catalog> catalog, Options options, Runtime runtime)
      : catalog_(std::move(catalog)),
        options_(std::move(options)),
        runtime_(std::move(runtime)),
        thread_([this](const std::stop_token& stop) { Run(stop); }) {}

  void NoteChange(const TableName& name) {
    const std::scoped_lock lock(mutex_);
    ++changes_[name];
  }

 private:
  struct Kept {
    std::string uuid;
    int64_t commits = 0;
    std::unique_ptr<BackgroundUpkeep> upkeep;
  };

  void Run(const std::stop_token& stop) {
    stop_ = stop;
    for (Milliseconds next_walk{}; !stop.stop_requested(); runtime_.clock->Sleep(kTimeBetweenPokes)) {
      if (runtime_.clock->Monotonic() >= next_walk) {
        for (const auto& entry : kept_) unseen_.insert(entry.first);
        Walk({});
        next_walk = runtime_.clock->Monotonic() + kTimeBetweenWalks;
      }
      for (const auto& [name, commits] : TakeChanges()) Look(name, commits);
      const size_t most = kept_.size() + kMostTablesTakenUpAtOnce;
      while (!unseen_.empty() && kept_.size() < most && !stop.stop_requested()) {
        Look(unseen_.extract(unseen_.begin()).value(), 0);
      }
      for (auto& entry : kept_)
        Attempt(ToString(entry.first), [&] { entry.second.upkeep->Poke(entry.second.commits); });
    }
    kept_.clear();
  }

  std::map<TableName, int64_t> TakeChanges() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(changes_, {});
  }

  void Walk(const Namespace& space) {
    if (stop_.stop_requested()) return;
    Attempt(space.empty() ? "the catalog" : NamespaceToString(space), [&] {
      if (!space.empty()) unseen_.insert_range(catalog_->ListTables(space));
      for (const Namespace& inner : catalog_->ListNamespaces(space)) Walk(inner);
    });
  }

  // Takes a table up, or lets go of it, as the catalog now has it.
  void Look(const TableName& name, int64_t commits) {
    Attempt(ToString(name), [&] {
      Table table = Table::Peek(catalog_, name, runtime_);
      if (!table.exists() || !IsUpkeepEnabled(table.metadata())) {
        kept_.erase(name);
        return;
      }
      if (const auto known = kept_.find(name); known != kept_.end() && known->second.uuid == table.metadata().uuid) {
        known->second.commits += commits;
        return;
      }
      const BackgroundUpkeep::Options options{.memory_bytes = options_.memory_bytes,
                                              .spill_folder = options_.spill_folder,
                                              .stopping = [this] { return stop_.stop_requested(); },
                                              .gate = gate_};
      kept_[name] = {.uuid = table.metadata().uuid, .upkeep = std::make_unique<BackgroundUpkeep>(table, options)};
    });
  }

  // A failure is reported once, until the work has succeeded again.
  void Attempt(const std::string& label, const std::function<void()>& work) {
    try {
      work();
      warned_.erase(label);
    } catch (const std::exception& error) {
      if (!warned_.insert(label).second) return;
      Log(LogLevel::kWarning, Format("upkeep cannot look at {}, and will try again later: {}", label, error.what()));
    }
  }

  std::shared_ptr<Catalog> catalog_;
  Options options_;
  Runtime runtime_;
  std::shared_ptr<UpkeepGate> gate_ = std::make_shared<UpkeepGate>();
  std::stop_token stop_;
  std::map<TableName, Kept> kept_;
  std::set<TableName> unseen_;
  std::set<std::string> warned_;

  std::mutex mutex_;  // Of `changes_`. The rest is the thread's alone.
  std::map<TableName, int64_t> changes_;

  std::jthread thread_;  // Last, so that it ends before what it uses.
};

ServedUpkeep::ServedUpkeep(std::shared_ptr<Catalog> catalog, Options options, Runtime runtime)
    : worker_(std::make_unique<Worker>(std::move(catalog), std::move(options), std::move(runtime))) {}

ServedUpkeep::~ServedUpkeep() = default;

void ServedUpkeep::NoteChange(const TableName& name) { worker_->NoteChange(name); }

}  // namespace calve
