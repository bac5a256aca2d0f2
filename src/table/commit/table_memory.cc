#include "table/commit/table_memory.h"

#include <algorithm>
#include <chrono>
#include <unordered_set>
#include <utility>

namespace calve {
namespace {

constexpr size_t kListsRemembered = 2;
constexpr size_t kManifestBytesRemembered = size_t{2} << 20;
constexpr std::chrono::seconds kLongestWaitForTurn{5};

}  // namespace

std::optional<TableVersion> TableMemory::latest() const {
  const std::scoped_lock lock(mutex_);
  return latest_;
}

void TableMemory::RememberVersion(TableVersion version) {
  const std::scoped_lock lock(mutex_);
  latest_ = std::move(version);
}

std::optional<std::vector<ManifestFile>> TableMemory::FindList(const std::string& location) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [known, manifests] : lists_) {
    if (known == location) return manifests;
  }
  return std::nullopt;
}

void TableMemory::RememberList(std::string location, std::vector<ManifestFile> manifests) {
  const std::scoped_lock lock(mutex_);
  std::unordered_set<std::string_view> named;
  for (const ManifestFile& manifest : manifests) named.insert(manifest.location);
  std::erase_if(manifests_, [&](const auto& entry) {
    if (named.contains(entry.first)) return false;
    manifest_bytes_ -= entry.second->size();
    return true;
  });
  if (lists_.size() == kListsRemembered) lists_.pop_front();
  lists_.emplace_back(std::move(location), std::move(manifests));
}

std::shared_ptr<const std::string> TableMemory::FindManifest(const std::string& location) const {
  const std::scoped_lock lock(mutex_);
  const auto found = manifests_.find(location);
  return found == manifests_.end() ? nullptr : found->second;
}

void TableMemory::RememberManifest(std::string location, std::string bytes) {
  const std::scoped_lock lock(mutex_);
  const size_t size = bytes.size();
  if (size > (kManifestBytesRemembered - manifest_bytes_) / 4) return;  // Leaves room for the many small ones.
  bytes.shrink_to_fit();
  if (manifests_.emplace(std::move(location), std::make_shared<const std::string>(std::move(bytes))).second) {
    manifest_bytes_ += size;
  }
}

bool TableMemory::MarkUnmergeable(const std::string& location) {
  const std::scoped_lock lock(mutex_);
  return unmergeable_.insert(location).second;
}

bool TableMemory::IsUnmergeable(const std::string& location) const {
  const std::scoped_lock lock(mutex_);
  return unmergeable_.contains(location);
}

TableMemory::Turn::Turn(std::shared_ptr<TableMemory> memory) {
  const std::thread::id self = std::this_thread::get_id();
  std::unique_lock lock(memory->mutex_);
  if (std::ranges::contains(memory->line_, self)) return;
  memory_ = std::move(memory);
  memory_->line_.push_back(self);
  memory_->line_moved_.wait_for(lock, kLongestWaitForTurn, [&] { return memory_->line_.front() == self; });
}

TableMemory::Turn::~Turn() {
  if (!memory_) return;
  const std::scoped_lock lock(memory_->mutex_);
  std::erase(memory_->line_, std::this_thread::get_id());
  memory_->line_moved_.notify_all();
}

}  // namespace calve
