#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "storage/remote/grants.h"
#include "storage/remote/object_store.h"

namespace calve {

using StoreOpener = std::unique_ptr<ObjectStore> (*)(const StoreSettings&);

// A store, under whatever credentials are current for one granted prefix. Thread-safe.
class Connection {
 public:
  // `settings` has no properties; they are those of `grants` for `location`, which is one under that prefix.
  Connection(StoreOpener open, StoreSettings settings, std::shared_ptr<Grants> grants, std::string location);

  // Calls `attempt` until it returns: again after a passing fault, and with renewed grants after a refusal. The error
  // that ends it reads "cannot <action> <location>: ...".
  void Run(std::string_view action, const std::string& location, const std::function<void(ObjectStore&)>& attempt);

  // As Run(), for an attempt that gives a result.
  template <typename Attempt>
  auto Ask(std::string_view action, const std::string& location, const Attempt& attempt) {
    std::invoke_result_t<const Attempt&, ObjectStore&> result{};
    Run(action, location, [&](ObjectStore& store) { result = attempt(store); });
    return result;
  }

  StoreTraits traits(const std::string& location);
  const Runtime& runtime() const { return settings_.runtime; }
  const StorageProperties& properties() const { return grants_->common(); }

  std::atomic<bool> honours_conditions = false;  // Once that has been tried.

 private:
  struct Client {
    std::shared_ptr<ObjectStore> store;
    int64_t generation = -1;  // Of the grants that it was made with.
  };

  Client Current();
  void Repeat(std::string_view action, const std::string& location, const std::function<void(ObjectStore&)>& attempt);

  StoreOpener open_;
  StoreSettings settings_;
  std::shared_ptr<Grants> grants_;
  std::string location_;
  std::mutex mutex_;
  Client client_;
  std::atomic<bool> has_answered_ = false;
};

// An object, or a folder of them.
struct RemoteFile {
  std::shared_ptr<Connection> connection;
  std::string location;
  std::string key;
};

// Calls body(0) to body(count - 1), several at a time however few the cores, since each mostly waits.
void SideBySide(const Runtime& runtime, size_t count, const std::function<void(size_t)>& body);

}  // namespace calve
