#include "stream/kafka/kafka_source.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "base/log.h"
#include "stream/kafka/lost_offsets.h"
#include "stream/kafka/topic_reader.h"
#include "stream/kafka/topic_watch.h"

namespace calve {
namespace {

// While following, a pass ends this often, so that new partitions and other sources get their turn.
constexpr Milliseconds kPassLength{250};

// How long a replay waits for the next message that it has seen before.
constexpr Milliseconds kReplayPatience{5'000};

// A start that the table does not have yet promises nothing, and there may be no table to reset.
void PassDeleted(const Survey& survey, const std::string& topic, TopicPosition& start) {
  for (TopicPartition where{.topic = topic}; where.partition < std::ssize(start.partitions); ++where.partition) {
    int64_t& offset = start.partitions[where.partition].offset;
    const auto first = survey.first.find(where);
    if (first == survey.first.end() || first->second <= offset) continue;
    Log(LogLevel::kWarning, Format("topic {}, partition {} was to start at offset {}, but its earliest is now {}",
                                   topic, where.partition, offset, first->second));
    offset = first->second;
  }
}

class KafkaSource final : public Source {
 public:
  KafkaSource(const std::string& brokers, std::vector<std::string> topics, SourceOptions options,
              const Runtime& runtime)
      : options_(std::move(options)),
        clock_(runtime.clock),
        client_({.brokers = brokers, .settings = RequestSettings(options_), .fixed = FixedReaderSettings()}),
        watch_(client_, std::move(topics), options_.kafka, options_.follow, clock_) {
    Rewind();
  }

  void ReportTo(IngestMonitor& monitor) override {
    monitor_ = &monitor;
    watch_.ReportTo(monitor);
  }

  void BeginPass(PositionBook& positions) override {
    book_ = &positions;
    const Milliseconds deadline = clock_->Monotonic() + client_.patience();
    while (!IsStopping()) {
      try {
        TryToPlan();
        break;
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kUnavailable) throw;
        if (options_.follow) break;
        if (clock_->Monotonic() >= deadline) throw;
        clock_->Sleep(Milliseconds(2));
      }
    }
    pass_end_ = clock_->Monotonic() + kPassLength;
  }

  std::optional<Chunk> Next(bool stopping) override {
    if (stopping || !planned_) return std::nullopt;
    const Milliseconds start = clock_->Monotonic();
    if (options_.follow && owed_.empty() && start >= pass_end_) return std::nullopt;
    while (true) {
      watch_.Tend();
      if (std::optional<Chunk> chunk = reader_->Next()) {
        NoteHanded(*chunk);
        return chunk;
      }
      CheckReader();
      if (clock_->Monotonic() - start >= kReplayPatience || reader_->ended()) owed_.clear();
      if (owed_.empty()) return std::nullopt;
      clock_->Sleep(Milliseconds(2));
    }
  }

  bool ended() const override { return !options_.follow && planned_ && reader_->ended(); }

  void Mark(int64_t checkpoint) override {
    if (book_ != nullptr) watch_.Mark(checkpoint, book_->topics());
  }

  void Release(int64_t checkpoint) override { watch_.NoteCommitted(checkpoint); }
  void NoteCommitted(int64_t checkpoint) override { watch_.NoteCommitted(checkpoint); }

  void Rewind() override {
    reader_.emplace(client_, options_, *clock_);
    planned_.reset();
    book_ = nullptr;
    owed_ = std::exchange(handed_, {});
    awaits_survey_ = false;
  }

 private:
  // A client with a group would look for its coordinator.
  static KafkaSettings RequestSettings(const SourceOptions& options) {
    KafkaSettings settings = options.kafka.settings;
    settings.erase("group.id");
    return settings;
  }

  bool IsStopping() const { return monitor_ != nullptr && monitor_->stopping(); }

  std::string ResetCommandFor(const std::string& topic) const {
    const bool is_alone = book_->topics().size() <= 1 && book_->all().empty();
    return is_alone ? options_.reset_command : Format("{} --topic {}", options_.reset_command, topic);
  }

  // Fails with kUnavailable if it must be tried again.
  void TryToPlan() {
    watch_.Tend();
    const std::shared_ptr<const Survey> survey = options_.follow || !first_survey_ ? watch_.survey() : first_survey_;
    if (!first_survey_) AcceptFirstSurvey(survey);
    if (!survey || survey == planned_) return;
    for (const std::string& topic : survey->topics | std::views::keys) PlanTopic(*survey, topic);
    planned_ = survey;
  }

  // Until the brokers have answered once, a refusal means wrong settings, which no wait will mend.
  void AcceptFirstSurvey(const std::shared_ptr<const Survey>& survey) {
    const std::optional<Error> fault = watch_.fault();
    if (!survey) {
      client_.CheckHandshake();
      throw fault.value_or(client_.ErrorFor(RD_KAFKA_RESP_ERR__TIMED_OUT, "reach Kafka"));
    }
    if (!options_.follow && fault) throw Error(*fault);
    if (!options_.follow && survey->topics.empty()) {
      Fail(ErrorKind::kNotFound, "no topic at {} matches the pattern", client_.brokers());
    }
    first_survey_ = survey;
    had_positions_ = !book_->topics().empty();
  }

  // `start`, with the offsets that were asked for by number or by group.
  TopicPosition WithGivenOffsets(TopicPosition start, const std::string& topic) const {
    const KafkaOptions& kafka = options_.kafka;
    std::map<int32_t, int64_t> offsets = kafka.start_offsets;
    if (!kafka.start_group.empty()) {
      const KafkaClient client(
          {.brokers = start.brokers, .settings = kafka.settings, .defaults = {{"group.id", kafka.start_group}}});
      for (const auto& [where, stored] :
           ReadGroupOffsets(client, kafka.start_group).Wait([this] { return IsStopping(); })) {
        if (where.topic == topic && stored.offset >= 0) offsets.try_emplace(where.partition, stored.offset);
      }
    }
    for (const auto& [partition, offset] : offsets) {
      if (partition >= std::ssize(start.partitions)) {
        Fail(ErrorKind::kUsage, "topic {} has no partition {} to start in", topic, partition);
      }
      start.partitions[partition] = {.offset = offset};
    }
    return start;
  }

  int64_t EndOf(const Survey& survey, const TopicPartition& where) {
    const KafkaOptions& kafka = options_.kafka;
    int64_t end = survey.end.at(where);
    if (const auto given = kafka.end_offsets.find(where.partition); given != kafka.end_offsets.end()) {
      end = std::min(end, given->second);
    }
    if (!kafka.end_time_ms) return end;
    if (!time_ends_.contains(where.topic)) {
      const TopicPoint point{.kind = TopicPoint::Kind::kTime, .time_ms = *kafka.end_time_ms};
      time_ends_[where.topic] = PositionAt(client_, survey, where.topic, point, [this] { return IsStopping(); });
    }
    return std::min(end, time_ends_.at(where.topic).partitions.at(where.partition).offset);
  }

  // Resolved once, so that a rewind comes back to the same place.
  const TopicPosition& StartOf(const Survey& survey, const std::string& topic) {
    if (const auto known = starts_.find(topic); known != starts_.end()) return known->second;
    const KafkaOptions& kafka = options_.kafka;
    const bool is_first_run = !kafka.topic_filter || !had_positions_;
    if (kafka.start.kind == TopicPoint::Kind::kEarliest || !is_first_run) {
      return starts_[topic] = WithGivenOffsets(PositionAt(client_, survey, topic, {}), topic);
    }
    // All of a topic that came after the run began is new.
    const TopicPoint point = first_survey_->topics.contains(topic) ? kafka.start : TopicPoint();
    const auto cancelled = [this] { return IsStopping(); };
    const std::string purpose =
        Format("{}\n{}\n{}", options_.table_location, std::to_underlying(kafka.start.kind), kafka.start.time_ms);
    // Until it is pinned this may be tried again, and the end must not move on meanwhile.
    const Survey& basis = point.kind == TopicPoint::Kind::kLatest ? *first_survey_ : survey;
    TopicPosition start = WithGivenOffsets(PositionAt(client_, basis, topic, point, cancelled), topic);
    return starts_[topic] = PinStart(kafka, *clock_, topic, std::move(start), purpose, cancelled);
  }

  // Takes in a topic that is new to the reader, or its new partitions.
  void PlanTopic(const Survey& survey, const std::string& topic) {
    const TopicInfo& info = survey.topics.at(topic);
    const auto recorded = book_->topics().find(topic);
    const bool is_recorded = recorded != book_->topics().end();
    const bool is_being_read = reader_->cursors().contains({.topic = topic, .partition = 0});
    if (is_recorded && WasRecreated(recorded->second, info)) throw TopicRecreated(topic, ResetCommandFor(topic));
    if (reader_->cursors().contains({.topic = topic, .partition = info.partitions - 1})) return;

    TopicPosition position = is_recorded ? recorded->second : StartOf(survey, topic);
    const bool is_in_table = is_recorded && !position.partitions.empty();
    if (position.partitions.empty()) position = PositionAt(client_, survey, topic, {});
    if (std::ssize(position.partitions) < info.partitions) position.partitions.resize(info.partitions);
    if (position.id.empty()) position.id = info.id;
    position.brokers = client_.brokers();
    if (!is_recorded) PassDeleted(survey, topic, position);

    // The book comes first, so that the table knows of each partition that a reset may have to name.
    book_->EditTopic(topic) = position;
    if (!is_being_read) {
      if (const std::optional<Error> loss = FindLoss(survey, topic, position, ResetCommandFor(topic)))
        throw Error(*loss);
      watch_.NoteStart(topic, position, is_in_table);
    }
    for (TopicPartition where{.topic = topic}; where.partition < std::ssize(position.partitions); ++where.partition) {
      if (!reader_->cursors().contains(where)) AddPartition(survey, where, position, is_in_table);
    }
  }

  void AddPartition(const Survey& survey, const TopicPartition& where, const TopicPosition& position,
                    bool is_in_table) {
    FetchCursor cursor{.origin = std::make_shared<Origin>(), .next = position.partitions[where.partition]};
    cursor.origin->name = Format("topic {}, partition {}", where.topic, where.partition);
    cursor.origin->format = format_;
    cursor.origin->partition = where;
    cursor.origin->topic_id = position.id;
    if (!options_.follow) {
      const int64_t end = survey.end.contains(where) ? survey.end.at(where) : cursor.next.offset;
      // From a position past the end one message is asked for, so that the broker says where its log was cut.
      const bool is_past_end = is_in_table && cursor.next.offset > end;
      const int64_t wanted = survey.end.contains(where) ? EndOf(survey, where) : end;
      cursor.end = ends_.try_emplace(where, is_past_end ? cursor.next.offset + 1 : wanted).first->second;
    }
    if (const auto owed = owed_.find(where); owed != owed_.end() && owed->second <= cursor.next.offset)
      owed_.erase(owed);
    reader_->AddPartition(where, std::move(cursor));
  }

  void NoteHanded(const Chunk& chunk) {
    if (chunk.messages.empty()) return;
    const TopicPartition& where = *chunk.origin->partition;
    const int64_t offset = handed_[where] = chunk.messages.back().offset + 1;
    if (const auto owed = owed_.find(where); owed != owed_.end() && owed->second <= offset) owed_.erase(owed);
  }

  // Throws what keeps the reader from going on, unless waiting may help.
  void CheckReader() {
    if (const std::optional<std::string> topic = reader_->recreated_topic()) {
      throw TopicRecreated(*topic, ResetCommandFor(*topic));
    }
    if (const std::optional<FetchFault> fault = reader_->fault()) Explain(*fault);
    if (options_.follow || !reader_->quiet_since() || reader_->ended()) return;
    const Milliseconds quiet = clock_->Monotonic() - *reader_->quiet_since();
    if (quiet < client_.patience()) return;
    if (const std::optional<Error> fault = watch_.fault()) throw Error(*fault);
    if (quiet < 4 * client_.patience()) return;
    Fail(ErrorKind::kUnavailable, "the brokers at {} answer, but have given no message for {} s, though there are more",
         client_.brokers(), quiet.count() / 1000);
  }

  // Returns only while it waits for a survey.
  void Explain(const FetchFault& fault) {
    const auto& [topic, partition] = fault.where;
    if (!fault.is_offset_refused) {
      Fail(ErrorKind::kIo, "topic {}, partition {}, offset {}: {}", topic, partition,
           reader_->cursors().at(fault.where).next.offset, fault.detail);
    }
    if (!std::exchange(awaits_survey_, true)) watch_.Refresh();
    const std::shared_ptr<const Survey> survey = watch_.survey();
    if (!survey || !survey->topics.contains(topic)) return;
    TopicPosition position{.id = reader_->cursors().at(fault.where).origin->topic_id};
    for (const auto& [where, cursor] : reader_->cursors()) {
      if (where.topic == topic) position.partitions.push_back(cursor.next);
    }
    throw ExplainRefusal(*survey, fault.where, position, fault.detail, ResetCommandFor(topic));
  }

  SourceOptions options_;
  std::shared_ptr<Clock> clock_;
  std::shared_ptr<const InputFormat> format_ =
      std::make_shared<InputFormat>(InputFormat{.framing = Framing::kMessages});
  const IngestMonitor* monitor_ = nullptr;
  KafkaClient client_;
  TopicWatch watch_;

  // These outlast a rewind.
  std::shared_ptr<const Survey> first_survey_;
  bool had_positions_ = false;
  TopicPositions starts_;
  TopicPositions time_ends_;
  PartitionOffsets ends_;
  PartitionOffsets owed_;  // Handed out before the last rewind, and not yet again.

  std::optional<TopicReader> reader_;
  PositionBook* book_ = nullptr;
  std::shared_ptr<const Survey> planned_;
  PartitionOffsets handed_;
  Milliseconds pass_end_{};
  bool awaits_survey_ = false;
};

}  // namespace

std::vector<std::unique_ptr<Source>> OpenKafkaSources(const SourceOptions& options, const Runtime& runtime) {
  std::map<std::string, std::vector<std::string>> clusters;
  std::map<std::string, std::string> homes;
  for (const std::string& name : options.names) {
    const KafkaUrl url = ParseKafkaUrl(name);
    if (url.topic.empty() != static_cast<bool>(options.kafka.topic_filter)) {
      Fail(ErrorKind::kUsage, "{} {}", name,
           url.topic.empty() ? "names no topic; add /TOPIC, or give --topic-pattern"
                             : "names a topic, and so does --topic-pattern; give one of them");
    }
    const auto [home, is_new] = homes.emplace(url.topic, url.brokers);
    if (home->second != url.brokers) {
      Fail(ErrorKind::kUsage,
           "a stream knows topics by name, so it cannot read the same from {} and {}; load each with its own --stream",
           home->second, url.brokers);
    }
    std::vector<std::string>& topics = clusters[url.brokers];
    if (is_new && !url.topic.empty()) topics.push_back(url.topic);
  }
  std::vector<std::unique_ptr<Source>> sources;
  sources.reserve(clusters.size());
  for (auto& [brokers, topics] : clusters) {
    sources.push_back(std::make_unique<KafkaSource>(brokers, std::move(topics), options, runtime));
  }
  return sources;
}

}  // namespace calve
