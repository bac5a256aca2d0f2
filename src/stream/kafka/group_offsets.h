#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "stream/kafka/survey.h"

// What a source keeps in its consumer group. The table's offsets never come from there.
namespace calve {

std::string GroupOf(const KafkaOptions& options);

GroupOffsets GroupOffsetsOf(const std::string& topic, const TopicPosition& position, const std::string& note = {});

// Makes `start` last until the table has it, which for a new table is not before its first record. If an earlier run
// left a start in the group under the same `purpose`, that one is returned. Otherwise this one is left there. Fails
// with kUnavailable, and only warns if the group is forbidden.
TopicPosition PinStart(const KafkaOptions& options, Clock& clock, const std::string& topic, TopicPosition start,
                       const std::string& purpose, const std::function<bool()>& cancelled);

// Brings a group to the offsets last wanted, without blocking, and for as long as it takes. It never throws.
class GroupReporter {
 public:
  // It does nothing unless the options name a group and allow writing to it.
  GroupReporter(const KafkaClient& client, const KafkaOptions& options, std::shared_ptr<Clock> clock);

  void Want(GroupOffsets offsets) { wanted_ = std::move(offsets); }
  void Tend(Milliseconds wait = {});

  // Waits a few seconds at most.
  void Flush();

 private:
  bool IsBehind() const { return !group_.empty() && !wanted_.empty() && wanted_ != written_; }

  const KafkaClient& client_;
  KafkaSettings settings_;
  std::string group_;
  std::shared_ptr<Clock> clock_;
  GroupOffsets wanted_;
  GroupOffsets sent_;
  GroupOffsets written_;

  // librdkafka does not notice that a group's coordinator has moved, so after each failure a new client takes over.
  std::optional<KafkaClient> new_client_;
  std::optional<KafkaReply<bool>> reply_;
  Milliseconds pause_{};
  Milliseconds next_try_{};
  Milliseconds renew_at_{};
  bool is_refused_ = false;
};

}  // namespace calve
