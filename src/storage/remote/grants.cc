#include "storage/remote/grants.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "storage/location.h"

namespace calve {
namespace {

// A prefix may be a bare scheme, as in "s3".
std::string UnderMainScheme(std::string_view prefix) {
  const size_t end = std::min(prefix.find(':'), prefix.size());
  return Format("{}{}", MainScheme(ToLower(prefix.substr(0, end))), prefix.substr(end));
}

// Each store has such a property: s3.session-token-expires-at-ms, gcs.oauth2.token-expires-at, ...
int64_t ExpiryIn(const StorageProperties& properties) {
  int64_t earliest = INT64_MAX;
  for (const auto& [name, value] : properties) {
    if (name.contains("token-expires-at")) earliest = std::min(earliest, ParseInteger(value).value_or(INT64_MAX));
  }
  return std::max<int64_t>(earliest, 0);
}

}  // namespace

Grants::Grants(StorageConfig config, std::shared_ptr<Clock> clock)
    : config_(std::move(config)), clock_(std::move(clock)) {
  Adopt(std::move(config_.grants));
}

void Grants::Adopt(std::vector<StorageGrant> grants) {
  constexpr int64_t kMarginMs = 300'000;
  constexpr int64_t kLeastGapMs = 1'000;
  config_.grants = std::move(grants);
  expires_ms_ = config_.grants.empty() ? ExpiryIn(config_.properties) : INT64_MAX;
  for (StorageGrant& grant : config_.grants) {
    grant.prefix = UnderMainScheme(grant.prefix);
    expires_ms_ = std::min(expires_ms_, ExpiryIn(grant.properties));
  }
  renew_ms_ = INT64_MAX;
  if (expires_ms_ == INT64_MAX || !config_.renew) return;
  const int64_t now = clock_->WallMillis();
  renew_ms_ = std::max(expires_ms_ - std::min(kMarginMs, (expires_ms_ - now) / 2), now + kLeastGapMs);
}

const StorageGrant* Grants::Find(std::string_view location) const {
  const std::string spelled = UnderMainScheme(location);
  const StorageGrant* best = nullptr;
  for (const StorageGrant& grant : config_.grants) {
    const bool is_longer = best == nullptr || grant.prefix.size() > best->prefix.size();
    if (is_longer && spelled.starts_with(grant.prefix)) best = &grant;
  }
  return best;
}

std::string Grants::PrefixFor(std::string_view location) {
  const std::scoped_lock lock(mutex_);
  const StorageGrant* grant = Find(location);
  return grant == nullptr ? "" : grant->prefix;
}

StorageProperties Grants::PropertiesFor(std::string_view location) {
  const std::scoped_lock lock(mutex_);
  const StorageGrant* grant = Find(location);
  StorageProperties properties = grant == nullptr ? StorageProperties() : grant->properties;
  // A token belongs to its keys.
  if (properties.contains("s3.access-key-id")) properties.try_emplace("s3.session-token");
  properties.insert(config_.properties.begin(), config_.properties.end());
  return properties;
}

int64_t Grants::RenewIfDue() {
  const std::scoped_lock lock(mutex_);
  if (renew_ms_ == INT64_MAX || clock_->WallMillis() < renew_ms_) return generation_;
  try {
    Adopt(config_.renew());
    ++generation_;
  } catch (const Error& error) {
    if (clock_->WallMillis() >= expires_ms_) throw error.At("its credentials have expired");
    Log(LogLevel::kWarning, Format("cannot renew a store's credentials yet: {}", error.what()));
    Adopt(std::move(config_.grants));
  }
  return generation_;
}

bool Grants::RenewAfterRefusal(int64_t generation) {
  const std::scoped_lock lock(mutex_);
  if (!config_.renew) return false;
  if (generation == generation_) {
    Adopt(config_.renew());
    ++generation_;
  }
  return true;
}

}  // namespace calve
