#include "stream/commit/rivals.h"

#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "stream/commit/checkpoint_commit.h"

namespace calve {

Rivals::Rivals(const Table& table, std::string stream) : stream_(std::move(stream)) {
  if (!table.exists()) return;
  const StreamProgress progress = ReadProgress(table.metadata())[stream_];
  records_ = progress.records;
  for (const auto& [location, position] : Ledger().All(table.storage(), progress))
    identities_.insert(position.identity);
}

void Rivals::Check(const Checkpoint& checkpoint, const Table& table, Ledger& ledger) const {
  std::unordered_set<std::string_view> advanced;
  std::unordered_map<uint64_t, std::string_view> fresh;
  for (const auto& [before, after] : checkpoint.advances) {
    advanced.insert(after.location);
    if (before.is_start() && after.identity != 0 && !identities_.contains(after.identity)) {
      fresh.emplace(after.identity, after.location);
    }
  }
  if (fresh.empty()) return;
  const StreamProgress progress = TrustedProgress(table, stream_);
  if (progress.records == records_) return;
  for (const auto& [location, position] : ledger.All(table.storage(), progress)) {
    const auto ours = fresh.find(position.identity);
    if (ours == fresh.end() || advanced.contains(location)) continue;
    Fail(ErrorKind::kConflict,
         "another process has loaded {} into {} as {}. Nothing was lost or doubled; the same command goes on from the "
         "table's position",
         ours->second, table.Label(), location);
  }
}

void Rivals::NoteCommitted(const Checkpoint& checkpoint) {
  records_ += checkpoint.records;
  for (const Advance& advance : checkpoint.advances) identities_.insert(advance.after.identity);
}

}  // namespace calve
