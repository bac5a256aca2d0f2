#include "stream/routing/shared_executor.h"

#include <exception>
#include <semaphore>
#include <utility>

namespace calve {
namespace {

class FinishedTask final : public Task {
 public:
  explicit FinishedTask(const std::function<void()>& work) {
    try {
      work();
    } catch (...) {
      error_ = std::current_exception();
    }
  }

  void Join() override {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  std::exception_ptr error_;
};

class SharedExecutor final : public Executor {
 public:
  SharedExecutor(std::shared_ptr<Executor> inner, int spare_threads)
      : inner_(std::move(inner)), spare_(std::make_shared<Threads>(spare_threads)) {}

  int concurrency() const override { return inner_->concurrency(); }

  std::unique_ptr<Task> Spawn(std::function<void()> work) override {
    if (!spare_->try_acquire()) return std::make_unique<FinishedTask>(work);
    return inner_->Spawn([spare = spare_, work = std::move(work)] {
      const std::unique_ptr<Threads, void (*)(Threads*)> held(spare.get(), [](Threads* all) { all->release(); });
      work();
    });
  }

 private:
  using Threads = std::counting_semaphore<>;

  std::shared_ptr<Executor> inner_;
  std::shared_ptr<Threads> spare_;
};

}  // namespace

std::shared_ptr<Executor> ShareThreadsOf(std::shared_ptr<Executor> inner, int spare_threads) {
  return std::make_shared<SharedExecutor>(std::move(inner), spare_threads);
}

}  // namespace calve
