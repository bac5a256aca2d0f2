#include "storage/remote/connection.h"

#include <utility>

#include "base/backoff.h"
#include "storage/properties.h"

namespace calve {
namespace {

class WideExecutor final : public Executor {
 public:
  explicit WideExecutor(Executor& threads) : threads_(threads) {}
  int concurrency() const override { return 8; }
  std::unique_ptr<Task> Spawn(std::function<void()> work) override { return threads_.Spawn(std::move(work)); }

 private:
  Executor& threads_;
};

// A store that has never answered is more likely misspelt than down.
RetryPolicy RetriesOfStores(const StorageProperties& properties, bool has_answered) {
  const auto number = [&](std::string_view name, double otherwise) {
    return static_cast<int64_t>(NumberProperty(properties, name).value_or(otherwise));
  };
  return {.retries = number("io.retry.num-retries", has_answered ? 10 : 5),
          .min_wait = Milliseconds(number("io.retry.min-wait-ms", 50)),
          .max_wait = Milliseconds(number("io.retry.max-wait-ms", 5'000)),
          .total_timeout = Milliseconds(number("io.retry.total-timeout-ms", 45'000))};
}

}  // namespace

Connection::Connection(StoreOpener open, StoreSettings settings, std::shared_ptr<Grants> grants, std::string location)
    : open_(open), settings_(std::move(settings)), grants_(std::move(grants)), location_(std::move(location)) {}

Connection::Client Connection::Current() {
  const int64_t generation = grants_->RenewIfDue();
  const std::scoped_lock lock(mutex_);
  if (client_.generation < generation) {
    settings_.properties = grants_->PropertiesFor(location_);
    client_ = {.store = open_(settings_), .generation = generation};
  }
  return client_;
}

void Connection::Run(std::string_view action, const std::string& location,
                     const std::function<void(ObjectStore&)>& attempt) {
  Repeat(action, location, attempt);
  has_answered_ = true;
}

void Connection::Repeat(std::string_view action, const std::string& location,
                        const std::function<void(ObjectStore&)>& attempt) {
  try {
    Backoff backoff(RetriesOfStores(properties(), has_answered_), runtime());
    for (bool has_renewed = false;;) {
      Client client;
      try {
        client = Current();
        attempt(*client.store);
        return;
      } catch (const CredentialsRefused&) {
        if (std::exchange(has_renewed, true) || !grants_->RenewAfterRefusal(client.generation)) throw;
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kUnavailable || !backoff.Wait()) throw;
      }
    }
  } catch (const Error& error) {
    throw error.At(Format("cannot {} {}", action, location));
  }
}

StoreTraits Connection::traits(const std::string& location) {
  StoreTraits found;
  Repeat("reach", location, [&](const ObjectStore& store) { found = store.traits(); });
  return found;
}

void SideBySide(const Runtime& runtime, size_t count, const std::function<void(size_t)>& body) {
  WideExecutor(*runtime.executor).ParallelFor(count, body);
}

}  // namespace calve
