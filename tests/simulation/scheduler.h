#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "simulation/dice.h"

namespace calve::simulation {

// Runs threads one at a time, in an order that the dice choose, on a clock of its own. The product's mutexes and
// condition variables wait here too (see waits.cc), so its own threads interleave in the same way on every run.
class Scheduler {
 public:
  static constexpr Milliseconds kNever = Milliseconds::max();

  // The calling thread becomes the first. It must outlive the others.
  explicit Scheduler(Dice& dice);
  ~Scheduler();
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  // That of the calling thread, if it has one.
  static Scheduler* Current();

  std::unique_ptr<Task> Spawn(std::function<void()> work);

  // Lets any thread run, this one included, and returns once `ready` holds or the deadline has come. Time jumps ahead
  // when every thread waits.
  void Wait(std::function<bool()> ready, Milliseconds deadline = kNever);
  void Sleep(Milliseconds duration);
  void Yield();

  // False if the deadline came first.
  bool AwaitSignal(const void* channel, Milliseconds deadline);
  void Signal(const void* channel);

  Milliseconds now() const { return now_; }
  void Advance(Milliseconds duration) { now_ += duration; }

 private:
  struct Thread;
  class Running;

  Thread& ChooseNext();

  Dice& dice_;
  Milliseconds now_{0};
  std::unique_ptr<Thread> first_;
  std::vector<Thread*> threads_;
  Thread* running_;
};

}  // namespace calve::simulation
