#include "stream/kafka/topic_reader.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace calve {
namespace {

// A batch that is not full waits this long after the one before, which spares the brokers a question for each message.
constexpr Milliseconds kConfirmInterval{100};

// A topic that is missing for this long has no successor that a broker has yet to hear of. Its last messages then go
// out, or they would hold back those of every other topic.
constexpr Milliseconds kDeletionPatience{5'000};

}  // namespace

TopicReader::TopicReader(const KafkaClient& client, const SourceOptions& options, Clock& clock)
    : client_(client),
      options_(options),
      clock_(clock),
      batch_bytes_(std::clamp<int64_t>(options.memory_limit / 128, 256 << 10, 8 << 20)),
      batch_(options.chunk_bytes) {}

void TopicReader::AddPartition(const TopicPartition& where, FetchCursor cursor) {
  fetcher_.reset();
  cursors_.emplace(where, std::move(cursor));
}

bool TopicReader::ended() const {
  return holds_nothing() && std::ranges::all_of(cursors_ | std::views::values, &FetchCursor::is_done);
}

std::optional<Chunk> TopicReader::Next() {
  const bool has_gathered = Gather();
  Ask();
  if (ready_.empty() && confirmation_) {
    Hear();
    Ask();
  }
  if (has_gathered || !ready_.empty()) {
    quiet_since_.reset();
  } else if (!quiet_since_) {
    quiet_since_ = clock_.Monotonic();
  }
  if (ready_.empty()) return std::nullopt;
  Chunk chunk = std::move(ready_.front());
  ready_.pop_front();
  return chunk;
}

bool TopicReader::Gather() {
  if (fault_ || recreated_) return false;
  if (!fetcher_) {
    if (std::ranges::all_of(cursors_ | std::views::values, &FetchCursor::is_done)) return false;
    fetcher_.emplace(client_.brokers(), options_, cursors_);
  }
  // Other writers wait meanwhile, so while there is work for them, this keeps only a little ahead.
  const size_t goal = ready_.empty() ? batch_bytes_ : batch_.bytes() + (2 * options_.chunk_bytes);
  const bool has_moved = fetcher_->Gather(batch_, std::min(goal, batch_bytes_));
  fault_ = fetcher_->fault();
  if (fault_) fetcher_.reset();
  return has_moved;
}

void TopicReader::Ask() {
  if (confirmation_ || recreated_) return;
  const Milliseconds now = clock_.Monotonic();
  if (now < next_question_ && (!unconfirmed_.empty() || batch_.bytes() < batch_bytes_)) return;
  if (unconfirmed_.empty()) {
    if (batch_.empty()) return;
    unconfirmed_ = batch_.TakeChunks();
  }
  std::vector<std::string> topics;
  for (const Chunk& chunk : unconfirmed_) {
    const std::string& topic = chunk.origin->partition->topic;
    if (topics.empty() || topics.back() != topic) topics.push_back(topic);
  }
  confirmation_ = DescribeTopics(client_, topics);
  next_question_ = now + kConfirmInterval;
}

void TopicReader::Hear() {
  std::optional<TopicInfos> topics;
  try {
    topics = confirmation_->Poll(Milliseconds(5));
    if (!topics) return;
  } catch (const Error&) {
    missing_since_.reset();  // It is asked again. Surveys meet the same fault, and report it.
  }
  confirmation_.reset();
  if (!topics) return;

  bool lacks_topic = false;
  for (const Chunk& chunk : unconfirmed_) {
    const auto found = topics->find(chunk.origin->partition->topic);
    if (found == topics->end()) {
      lacks_topic = true;
    } else if (IsAnotherTopic(chunk.origin->topic_id, found->second.id)) {
      recreated_ = found->first;
      return;
    }
  }
  if (lacks_topic) {
    if (!missing_since_) missing_since_ = clock_.Monotonic();
    if (clock_.Monotonic() - *missing_since_ < kDeletionPatience) return;
  }
  missing_since_.reset();
  ready_ = std::exchange(unconfirmed_, {});
}

}  // namespace calve
