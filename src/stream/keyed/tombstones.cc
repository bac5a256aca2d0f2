#include "stream/keyed/tombstones.h"

#include <algorithm>
#include <utility>

#include "spec/encryption.h"
#include "storage/encryption/sealing.h"
#include "stream/keyed/binary_form.h"
#include "table/locations.h"
#include "table/rows/index/row_versions.h"

namespace calve {
namespace {

constexpr std::string_view kTombstoneMagic = "calve-tombstones-1";

// A segment is held in memory whole, so one of half this size is merged no more.
constexpr int64_t kMostSegmentBytes = int64_t{32} << 20;

}  // namespace

Tombstones::Tombstones(std::string stream, std::vector<FieldId> key, FieldId order_by, const KeyRoom& room)
    : stream_(std::move(stream)), columns_(std::move(key)), memory_bytes_(room.memory_bytes), store_(room) {
  columns_.push_back(order_by);
}

void Tombstones::Clear() {
  store_.Clear();
  numbers_.clear();
  entries_.clear();
}

// A merged segment takes over every entry of those that it replaces. One that has gone and still has entries was rolled
// back, or truncated away.
void Tombstones::Follow(Storage& storage, const Progress& progress, const std::function<bool()>& cancelled) {
  Segments segments;
  for (const auto& [name, stream] : progress) {
    KeyedProgress keyed = ParseKeyedProgress(stream.keyed);
    for (TombstoneSegment& segment : keyed.tombstones) segments.emplace_back(std::move(segment), name == stream_);
  }
  try {
    store_.SetMemory(memory_bytes_);
    Load(storage, segments, cancelled);
    bool is_stale = false;
    std::erase_if(numbers_, [&](const auto& known) {
      const auto is_it = [&](const auto& segment) { return segment.first.location == known.first; };
      if (std::ranges::any_of(segments, is_it)) return false;
      is_stale = is_stale || entries_[known.second] > 0;
      entries_.erase(known.second);
      return true;
    });
    if (!is_stale) return;
    Clear();
    Load(storage, segments, cancelled);
  } catch (...) {
    Clear();
    throw;
  }
}

void Tombstones::Load(Storage& storage, const Segments& segments, const std::function<bool()>& cancelled) {
  for (const auto& entry : segments) {
    const auto& segment = entry.first;
    const bool is_own = entry.second;
    if (numbers_.contains(segment.location)) continue;
    if (cancelled && cancelled()) Fail(ErrorKind::kUnavailable, "stopped while reading the table's deleted keys");
    const uint32_t number = numbers_[segment.location] = next_number_++;
    Read(storage, segment, [&](std::string_view key, std::string_view version) {
      const std::optional<KeyEntry> known = store_.Find(key);
      if (known && IsOlderVersion(version, known->version)) return;
      if (known && known->place.row == 1 && !is_own && !IsOlderVersion(known->version, version)) return;
      if (known) --entries_[known->place.file];
      ++entries_[number];
      store_.Put(key, {.file = number, .row = is_own ? 1U : 0U}, version);
    });
  }
}

void Tombstones::Read(Storage& storage, const TombstoneSegment& segment, const Visitor& visit) const {
  std::string bytes;
  try {
    bytes = ReadUnsealed(storage, {.location = segment.location, .length = segment.bytes});
  } catch (const Error& error) {
    throw error.At("cannot tell which keys have been deleted");
  }
  BinaryReader reader(bytes, kTombstoneMagic, segment.location);
  std::vector<FieldId> columns;
  reader.Array(columns);
  while (columns == columns_ && !reader.at_end()) {
    const std::string_view key = reader.Bytes();
    visit(key, reader.Bytes());
  }
}

Tombstones::Deleted Tombstones::Find(std::string_view key) {
  const std::optional<KeyEntry> entry = store_.Find(key);
  return entry ? Deleted{.version = entry->version, .is_own = entry->place.row == 1} : Deleted();
}

void Tombstones::Record(Attempt& attempt, std::vector<TombstoneSegment>& segments, const ByteStrings& keys,
                        const ByteStrings& versions) {
  for (size_t next = 0; next < keys.ends.size();) {
    BinaryWriter writer(kTombstoneMagic);
    writer.Array(columns_);
    const auto size = [&] { return static_cast<int64_t>(writer.size()); };
    const auto add = [&](std::string_view key, std::string_view version) {
      writer.Array(key);
      writer.Array(version);
    };
    for (; next < keys.ends.size() && size() < kMostSegmentBytes; ++next) add(keys[next], versions[next]);
    for (; !segments.empty() && segments.back().bytes <= std::min(2 * size(), kMostSegmentBytes - size());
         segments.pop_back()) {
      Read(attempt.storage(), segments.back(), [&](std::string_view key, std::string_view version) {
        if (!IsOlderVersion(version, Find(key).version)) add(key, version);
      });
    }
    const std::string bytes = SealBytes(attempt.storage(), MasterKeyOf(attempt.metadata().properties), writer.Finish());
    const std::string location =
        JoinLocation(PrivateFolder(attempt.metadata()), Format("tombstones/{}.bin", attempt.runtime().random->Uuid()));
    attempt.WriteScratch(location, bytes);
    segments.push_back({.location = location, .bytes = std::ssize(bytes)});
  }
}

}  // namespace calve
