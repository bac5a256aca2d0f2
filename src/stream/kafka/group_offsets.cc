#include "stream/kafka/group_offsets.h"

#include <crc32c/crc32c.h>

#include <algorithm>
#include <utility>

#include "base/log.h"

namespace calve {
namespace {

constexpr Milliseconds kFirstGroupPause{200};
constexpr Milliseconds kLongestGroupPause{10'000};

}  // namespace

std::string GroupOf(const KafkaOptions& options) {
  const auto given = options.settings.find("group.id");
  return given != options.settings.end() ? given->second : options.group;
}

GroupOffsets GroupOffsetsOf(const std::string& topic, const TopicPosition& position, const std::string& note) {
  GroupOffsets offsets;
  TopicPartition where{.topic = topic};
  for (const PartitionPosition& partition : position.partitions) {
    offsets[where] = {.offset = partition.offset, .note = note};
    ++where.partition;
  }
  return offsets;
}

TopicPosition PinStart(const KafkaOptions& options, Clock& clock, const std::string& topic, TopicPosition start,
                       const std::string& purpose, const std::function<bool()>& cancelled) {
  const std::string group = GroupOf(options);
  if (group.empty()) return start;
  const std::string note = Format("calve-start-1:{:08x}", crc32c::Crc32c(purpose + '\n' + start.id));
  const KafkaClient client({.brokers = start.brokers, .settings = options.settings, .defaults = {{"group.id", group}}});
  try {
    const GroupOffsets stored = ReadGroupOffsets(client, group).Wait(cancelled);
    std::vector<PartitionPosition> pinned;
    for (TopicPartition where{.topic = topic}; stored.contains(where) && stored.at(where).note == note;
         ++where.partition) {
      pinned.push_back({.offset = stored.at(where).offset});
    }
    if (!pinned.empty()) {
      start.partitions = std::move(pinned);
    } else if (options.writes_to_group) {
      WriteGroupOffsets(client, group, GroupOffsetsOf(topic, start, note)).Wait(cancelled);
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kIo) {
      clock.Sleep(kFirstGroupPause);
      throw Error(ErrorKind::kUnavailable, error.what());
    }
    Log(LogLevel::kWarning, Format("{}. Until the first commit, a restart takes --start anew", error.what()));
  }
  return start;
}

GroupReporter::GroupReporter(const KafkaClient& client, const KafkaOptions& options, std::shared_ptr<Clock> clock)
    : client_(client),
      settings_(options.settings),
      group_(options.writes_to_group ? GroupOf(options) : ""),
      clock_(std::move(clock)) {}

void GroupReporter::Tend(Milliseconds wait) {
  const Milliseconds now = clock_->Monotonic();
  if (now >= renew_at_) written_.clear();  // Brokers drop the offsets of a group that has no members, after days.
  if (!reply_ && (now < next_try_ || !IsBehind())) return;
  try {
    if (!reply_) {
      if (pause_ > Milliseconds::zero())
        new_client_.emplace(KafkaClientOptions{.brokers = client_.brokers(), .settings = settings_});
      sent_ = wanted_;
      reply_ = WriteGroupOffsets(new_client_ ? *new_client_ : client_, group_, sent_);
    }
    if (!reply_->Poll(wait)) return;
    written_ = std::move(sent_);
    renew_at_ = now + std::chrono::hours(1);
    is_refused_ = false;
    pause_ = {};
  } catch (const Error& error) {
    const bool is_refusal = error.kind() == ErrorKind::kIo;
    if (is_refusal && !is_refused_) {
      Log(LogLevel::kWarning,
          Format("{}. The table is not affected, but lag monitors are; --kafka group.id=NAME names another group",
                 error.what()));
    }
    is_refused_ |= is_refusal;
    pause_ = std::clamp(pause_ * 3 / 2, kFirstGroupPause, kLongestGroupPause);
    next_try_ = now + pause_;
  }
  reply_.reset();
}

void GroupReporter::Flush() {
  const Milliseconds deadline = clock_->Monotonic() + Milliseconds(5'000);
  while (IsBehind() && !is_refused_) {
    if (clock_->Monotonic() >= deadline) {
      Log(LogLevel::kWarning, Format("consumer group {} is behind the table until the next run", Quote(group_)));
      return;
    }
    Tend(Milliseconds(20));
    if (!reply_ && IsBehind()) clock_->Sleep(Milliseconds(5));
  }
}

}  // namespace calve
