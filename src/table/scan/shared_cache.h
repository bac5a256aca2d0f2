#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace calve {

// Objects that threads share by name. Past a budget it forgets those that were asked for longest ago and that nobody
// holds. Thread-safe; the objects must guard themselves.
template <typename T>
class SharedCache {
 public:
  explicit SharedCache(int64_t budget_bytes) : room_(budget_bytes) {}

  // Makes an empty one if need be.
  std::shared_ptr<T> Get(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    auto [place, is_new] = by_name_.try_emplace(name);
    if (is_new) place->second = slots_.insert(slots_.end(), {.name = name, .object = std::make_shared<T>()});
    slots_.splice(slots_.end(), slots_, place->second);
    return place->second->object;
  }

  // Records that an object which the caller holds has grown.
  void Charge(const std::string& name, int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    by_name_.at(name)->bytes += bytes;
    room_ -= bytes;
    for (auto slot = slots_.begin(); room_ < 0 && slot != slots_.end();) {
      if (slot->object.use_count() > 1) {
        ++slot;
        continue;
      }
      room_ += slot->bytes;
      by_name_.erase(slot->name);
      slot = slots_.erase(slot);
    }
  }

 private:
  struct Slot {
    std::string name;
    std::shared_ptr<T> object;
    int64_t bytes = 0;
  };

  std::mutex mutex_;
  int64_t room_;
  std::list<Slot> slots_;
  std::unordered_map<std::string, typename std::list<Slot>::iterator> by_name_;
};

}  // namespace calve
