#include "simulation/scheduler.h"

#include <semaphore.h>

#include <algorithm>
#include <exception>
#include <thread>
#include <utility>

#include "base/error.h"

namespace calve::simulation {
namespace {

thread_local Scheduler* current_scheduler = nullptr;

}  // namespace

struct Scheduler::Thread {
  Thread() { sem_init(&turn, 0, 0); }
  ~Thread() { sem_destroy(&turn); }
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;

  void Resume() { sem_post(&turn); }
  void AwaitTurn() {
    while (sem_wait(&turn) != 0) {
    }
  }

  sem_t turn{};
  std::function<bool()> ready;  // Null if it can run.
  Milliseconds deadline = kNever;
  const void* channel = nullptr;
};

class Scheduler::Running final : public Task {
 public:
  Running(Scheduler& scheduler, std::function<void()> work) : scheduler_(scheduler), work_(std::move(work)) {
    scheduler_.threads_.push_back(&state_);
    thread_ = std::jthread([this] { Run(); });
  }
  ~Running() override { AwaitEnd(); }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;

  void Join() override {
    AwaitEnd();
    if (error_) std::rethrow_exception(error_);
  }

 private:
  void Run() {
    state_.AwaitTurn();
    current_scheduler = &scheduler_;
    try {
      std::exchange(work_, nullptr)();
    } catch (...) {
      error_ = std::current_exception();
    }
    has_ended_ = true;
    std::erase(scheduler_.threads_, &state_);
    Thread& next = scheduler_.ChooseNext();
    current_scheduler = nullptr;
    next.Resume();
  }

  void AwaitEnd() {
    if (!has_ended_) scheduler_.Wait([this] { return has_ended_; });
  }

  Scheduler& scheduler_;
  std::function<void()> work_;
  Thread state_;
  bool has_ended_ = false;
  std::exception_ptr error_;
  std::jthread thread_;
};

Scheduler::Scheduler(Dice& dice)
    : dice_(dice), first_(std::make_unique<Thread>()), threads_{first_.get()}, running_(first_.get()) {
  current_scheduler = this;
}

Scheduler::~Scheduler() { current_scheduler = nullptr; }

Scheduler* Scheduler::Current() { return current_scheduler; }

std::unique_ptr<Task> Scheduler::Spawn(std::function<void()> work) {
  return std::make_unique<Running>(*this, std::move(work));
}

Scheduler::Thread& Scheduler::ChooseNext() {
  const auto can_run = [this](const Thread* thread) {
    return !thread->ready || thread->deadline <= now_ || thread->ready();
  };
  std::vector<Thread*> candidates;
  std::ranges::copy_if(threads_, std::back_inserter(candidates), can_run);
  if (candidates.empty()) {
    candidates.push_back(std::ranges::min(threads_, {}, &Thread::deadline));
    Assert(candidates.front()->deadline != kNever, "some thread can run: this is a deadlock");
    now_ = candidates.front()->deadline;
  }
  running_ = candidates[dice_.Below(candidates.size())];
  return *running_;
}

void Scheduler::Wait(std::function<bool()> ready, Milliseconds deadline) {
  Thread& self = *running_;
  self.ready = std::move(ready);
  self.deadline = deadline;
  if (Thread& next = ChooseNext(); &next != &self) {
    next.Resume();
    self.AwaitTurn();
  }
  self.ready = nullptr;
}

void Scheduler::Sleep(Milliseconds duration) {
  Wait([] { return false; }, now_ + duration);
}

void Scheduler::Yield() { Wait(nullptr); }

bool Scheduler::AwaitSignal(const void* channel, Milliseconds deadline) {
  Thread& self = *running_;
  self.channel = channel;
  Wait([&self] { return self.channel == nullptr; }, deadline);
  return std::exchange(self.channel, nullptr) == nullptr;
}

void Scheduler::Signal(const void* channel) {
  for (Thread* thread : threads_) {
    if (thread->channel == channel) thread->channel = nullptr;
  }
}

}  // namespace calve::simulation
