#include "simulation/process.h"

#include <utility>

#include "base/error.h"

namespace calve::simulation {
namespace {

thread_local Process* current_process = nullptr;

class WorldClock final : public Clock {
 public:
  explicit WorldClock(World& world) : world_(world) {}
  int64_t WallMillis() override { return world_.WallMillis(); }
  Milliseconds Monotonic() override { return world_.scheduler().now(); }
  void Sleep(Milliseconds duration) override { world_.scheduler().Sleep(duration); }

 private:
  World& world_;
};

class ProcessThreads final : public Executor {
 public:
  ProcessThreads(Process& process, int threads) : process_(process), threads_(threads) {}
  int concurrency() const override { return threads_; }

  std::unique_ptr<Task> Spawn(std::function<void()> work) override {
    return process_.world().scheduler().Spawn([process = &process_, work = std::move(work)] {
      current_process = process;
      work();
    });
  }

 private:
  Process& process_;
  int threads_;
};

// Runs work at once, so that no other thread gets a turn.
class NoThreads final : public Executor {
 public:
  int concurrency() const override { return 1; }

  std::unique_ptr<Task> Spawn(std::function<void()> work) override {
    struct Ended final : Task {
      void Join() override {}
    };
    work();
    return std::make_unique<Ended>();
  }
};

std::shared_ptr<Executor> ExecutorOf(Process& process) {
  if (!process.program()) return std::make_shared<NoThreads>();
  return std::make_shared<ProcessThreads>(process, process.world().dice().OneIn(4) ? 2 : 1);
}

}  // namespace

Process::Process(World& world, std::string name, World::Program program)
    : world_(world),
      name_(std::move(name)),
      program_(std::move(program)),
      runtime_{.clock = std::make_shared<WorldClock>(world), .random = world.random(), .executor = ExecutorOf(*this)},
      storage_(StorageOf(*this)),
      catalog_(CatalogOf(*this)) {}

Process* Process::Current() { return current_process; }

void Process::Kill() {
  is_dead_ = true;
  monitor_.stop = true;
}

void Process::FailIfDead() const {
  if (is_dead_) Fail(ErrorKind::kIo, "the process is dead");
}

}  // namespace calve::simulation
