#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "storage/open_storage.h"

namespace calve {

// The properties for each location, kept fresh. Each renewal starts a generation. Thread-safe.
class Grants {
 public:
  Grants(StorageConfig config, std::shared_ptr<Clock> clock);

  const StorageProperties& common() const { return config_.properties; }

  // The longest granted prefix of the location, under any spelling of its scheme. "" if there is none.
  std::string PrefixFor(std::string_view location);
  StorageProperties PropertiesFor(std::string_view location);

  // Returns the generation. While the old grants still hold, a failure to renew them is only logged.
  int64_t RenewIfDue();

  // False if there is no way to newer grants than those of `generation`.
  bool RenewAfterRefusal(int64_t generation);

 private:
  const StorageGrant* Find(std::string_view location) const;
  void Adopt(std::vector<StorageGrant> grants);

  StorageConfig config_;
  std::shared_ptr<Clock> clock_;
  std::mutex mutex_;  // Held through a renewal, so that threads share one.
  int64_t generation_ = 0;
  int64_t expires_ms_ = 0;
  int64_t renew_ms_ = 0;
};

}  // namespace calve
