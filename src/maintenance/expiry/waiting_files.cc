#include "maintenance/expiry/waiting_files.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <unordered_map>
#include <utility>

#include "maintenance/expiry/folders.h"
#include "maintenance/expiry/retention.h"
#include "table/locations.h"

namespace calve {
namespace {

// Bounds the memory of a sweep after a long pause, and the time between a look at the table and a deletion.
constexpr size_t kFilesPerRound = 20'000;
constexpr size_t kFilesPerDelete = 100;

}  // namespace

int64_t WaitingFiles::count() const {
  int64_t count = 0;
  for (const std::vector<uint64_t>& keys : waiting_ | std::views::values) count += std::ssize(keys);
  return count;
}

void WaitingFiles::Remember(Storage& storage, const std::vector<StoredExpiryRecord>& records,
                            const Reachability::Pace& pace) {
  std::map<std::string, std::vector<uint64_t>> earlier = std::exchange(waiting_, {});
  for (const StoredExpiryRecord& stored : records) {
    if (waiting_.insert(earlier.extract(stored.location)).inserted) continue;
    if (pace) pace();
    const ExpiryRecord record = LoadExpiryRecord(storage, stored.location).value_or(ExpiryRecord());
    waiting_[stored.location] = record.files | std::views::transform(NameKey) | std::ranges::to<std::vector>();
  }
}

int64_t WaitingFiles::DeleteDue(Table& table, Reachability& reachable, const Sweep& sweep) {
  const std::shared_ptr<Storage> storage = table.version().storage;
  std::vector<StoredExpiryRecord> due = ListExpiryRecords(*storage, PrivateFolder(table.metadata()));
  const auto first_waiting = std::ranges::upper_bound(due, sweep.retired_by_ms, {}, &StoredExpiryRecord::retired_ms);
  Remember(*storage, {first_waiting, due.end()}, sweep.pace);
  due.erase(first_waiting, due.end());

  int64_t deleted = 0;
  for (auto next = due.begin(); next != due.end();) {
    std::vector<std::string> records;
    std::unordered_map<uint64_t, std::string> doomed;
    for (; next != due.end() && doomed.size() < kFilesPerRound; ++next) {
      records.push_back(next->location);
      ExpiryRecord record = LoadExpiryRecord(*storage, next->location).value_or(ExpiryRecord());
      for (std::string& file : record.files) doomed.try_emplace(NameKey(file), std::move(file));
    }
    for (const uint64_t key : waiting_ | std::views::values | std::views::join) doomed.erase(key);

    // The first look may be long; the second reads only what was committed during it.
    for (int look = 0; look < 2; ++look) {
      table.Refresh();
      reachable.Follow(table, sweep.pace);
    }
    if (!WhyNoGarbageCollection(table.metadata()).empty()) break;
    FolderSet own(*storage, WriteFolders(table.metadata()));
    std::vector<std::string> files;
    for (std::string& file : doomed | std::views::values) {
      if (!reachable.Reaches(file) && own.Contains(file)) files.push_back(std::move(file));
    }
    deleted += std::ssize(files);
    if (sweep.dry_run) continue;
    std::ranges::sort(files);
    for (size_t at = 0; at < files.size(); at += kFilesPerDelete) {
      if (at > 0 && sweep.pace) sweep.pace();
      storage->Delete(std::span(files).subspan(at, std::min(kFilesPerDelete, files.size() - at)));
    }
    storage->Delete(records);
  }
  return deleted;
}

}  // namespace calve
