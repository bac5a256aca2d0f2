#include "stream/kafka/topic_watch.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/log.h"

namespace calve {
namespace {

constexpr Milliseconds kSurveyInterval{1'000};

// With no answer for this long, the brokers count as out of reach, though the request goes on.
constexpr Milliseconds kSurveyOverdue{5'000};

}  // namespace

TopicWatch::TopicWatch(const KafkaClient& client, std::vector<std::string> topics, KafkaOptions options, bool warns,
                       std::shared_ptr<Clock> clock)
    : client_(client),
      options_(std::move(options)),
      warns_(warns),
      clock_(std::move(clock)),
      topics_(std::move(topics)),
      group_(client, options_, clock_) {}

TopicWatch::~TopicWatch() {
  ApplyMarks();
  Report();
  if (!fault_ || fault_->kind() != ErrorKind::kUnavailable) group_.Flush();
}

void TopicWatch::ReportTo(IngestMonitor& monitor) {
  const std::scoped_lock lock(mutex_);
  monitor_ = &monitor;
}

void TopicWatch::Tend(Milliseconds wait) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  try {
    AdvanceSurvey(wait);
  } catch (const Error& error) {
    surveying_.reset();
    next_survey_ = clock_->Monotonic() + (kSurveyInterval / 4);
    SetFault(error);
  }
  ApplyMarks();
  Report();
  group_.Tend();
}

void TopicWatch::AdvanceSurvey(Milliseconds wait) {
  if (!surveying_) {
    if (clock_->Monotonic() < next_survey_) return;
    ListMatchingTopics();
    began_ = clock_->Monotonic();
    surveying_.emplace(client_, topics_);
  }
  std::optional<Survey> survey = surveying_->Poll(wait);
  if (!survey) {
    if (!fault_ && clock_->Monotonic() - began_ > kSurveyOverdue) {
      SetFault(client_.ErrorFor(RD_KAFKA_RESP_ERR__TIMED_OUT, "reach Kafka"));
    }
    return;
  }
  surveying_.reset();
  next_survey_ = clock_->Monotonic() + kSurveyInterval;
  survey_ = std::make_shared<const Survey>(*std::move(survey));
  has_news_ = true;
  const auto missing = std::ranges::find_if(topics_, [&](const auto& name) { return !survey_->topics.contains(name); });
  const bool is_whole = missing == topics_.end() || options_.topic_filter;
  SetFault(is_whole ? std::nullopt : std::optional(NoSuchTopic(client_, *missing)));
}

// This request blocks, so it is spared during an outage, and on a large cluster it takes a twentieth of the time.
void TopicWatch::ListMatchingTopics() {
  const Milliseconds start = clock_->Monotonic();
  if (!options_.topic_filter || (!topics_.empty() && (fault_ || start < next_listing_))) return;
  topics_ = ListTopics(client_, std::min(client_.patience(), kSurveyOverdue));
  std::erase_if(topics_, std::not_fn(options_.topic_filter));
  next_listing_ = start + (clock_->Monotonic() - start) * 20;
}

void TopicWatch::SetFault(std::optional<Error> fault) {
  if (warns_ && fault && (!fault_ || fault_->kind() != fault->kind()) && (survey_ || fault->kind() != ErrorKind::kIo)) {
    Log(LogLevel::kWarning, Format("{}. Waiting for it", fault->what()));
  }
  if (warns_ && fault_ && !fault) Log(LogLevel::kNotice, Format("reading from {} goes on", client_.brokers()));
  if (monitor_ != nullptr && fault.has_value() != fault_.has_value()) monitor_->source_reachable = !fault;
  fault_ = std::move(fault);
}

std::shared_ptr<const Survey> TopicWatch::survey() const {
  const std::scoped_lock lock(mutex_);
  return survey_;
}

void TopicWatch::Refresh() {
  const std::scoped_lock lock(mutex_);
  surveying_.reset();
  survey_.reset();
  next_survey_ = {};
}

std::optional<Error> TopicWatch::fault() const {
  const std::scoped_lock lock(mutex_);
  return fault_;
}

void TopicWatch::NoteStart(const std::string& topic, const TopicPosition& position, bool is_in_table) {
  const std::scoped_lock lock(mutex_);
  ApplyMarks();
  starts_[topic] = position;
  if (is_in_table) committed_[topic] = position;
  has_news_ = true;
}

void TopicWatch::Mark(int64_t checkpoint, const TopicPositions& positions) {
  const std::scoped_lock lock(mutex_);
  TopicPositions& mark = marks_[checkpoint];
  for (const auto& [topic, position] : positions) {
    if (starts_.contains(topic)) mark[topic] = position;
  }
}

void TopicWatch::NoteCommitted(int64_t checkpoint) {
  int64_t last = last_checkpoint_;
  while (last < checkpoint && !last_checkpoint_.compare_exchange_weak(last, checkpoint)) {
  }
  Tend();
}

// Marks before the last committed one are older or were abandoned.
void TopicWatch::ApplyMarks() {
  const auto last = marks_.find(last_checkpoint_);
  if (last == marks_.end()) return;
  for (auto& [topic, position] : last->second) committed_[topic] = std::move(position);
  marks_.erase(marks_.begin(), std::next(last));
  has_news_ = true;
}

void TopicWatch::Report() {
  if (!std::exchange(has_news_, false)) return;
  GroupOffsets offsets;
  for (const auto& [topic, position] : committed_) {
    if (survey_) {
      const auto now = survey_->topics.find(topic);
      if (now == survey_->topics.end() || IsAnotherTopic(position.id, now->second.id)) continue;
    }
    offsets.merge(GroupOffsetsOf(topic, position));
  }
  group_.Want(std::move(offsets));
  if (monitor_ == nullptr || !survey_ || starts_.empty()) return;

  int64_t lag = 0;
  for (const auto& [where, end] : survey_->end) {
    const TopicPositions& known = committed_.contains(where.topic) ? committed_ : starts_;
    const auto topic = known.find(where.topic);
    const bool has_position = topic != known.end() && where.partition < std::ssize(topic->second.partitions);
    lag += std::max<int64_t>(
        end - (has_position ? topic->second.partitions[where.partition].offset : survey_->first.at(where)), 0);
  }
  // Sources on other clusters add their own.
  int64_t unknown = IngestMonitor::kUnknown;
  monitor_->lag_records.compare_exchange_strong(unknown, 0);
  monitor_->lag_records += lag - std::exchange(reported_lag_, lag);
}

}  // namespace calve
