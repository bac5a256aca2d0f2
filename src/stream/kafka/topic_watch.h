#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "stream/kafka/group_offsets.h"
#include "stream/kafka/survey.h"
#include "stream/monitor/ingest_monitor.h"

namespace calve {

// Surveys a source's topics every second, and tells the world how far the table is: the monitor its lag, and the
// consumer group its offsets. It has no thread, and works when it is tended. Any thread may use it.
class TopicWatch {
 public:
  TopicWatch(const KafkaClient& client, std::vector<std::string> topics, KafkaOptions options, bool warns,
             std::shared_ptr<Clock> clock);

  // Waits a few seconds for the group to have the last offsets.
  ~TopicWatch();
  TopicWatch(const TopicWatch&) = delete;
  TopicWatch& operator=(const TopicWatch&) = delete;

  void ReportTo(IngestMonitor& monitor);

  // Sends what is due, and takes the answers that come within about `wait`.
  void Tend(Milliseconds wait = {});

  // The newest. Null before the first, and after Refresh() until one that began later is complete.
  std::shared_ptr<const Survey> survey() const;
  void Refresh();

  // Why the last survey failed, is overdue or lacks a topic.
  std::optional<Error> fault() const;

  // Where reading a topic begins, which may be where the table stands.
  void NoteStart(const std::string& topic, const TopicPosition& position, bool is_in_table);

  // Where the table will stand with this checkpoint.
  void Mark(int64_t checkpoint, const TopicPositions& positions);
  void NoteCommitted(int64_t checkpoint);

 private:
  void AdvanceSurvey(Milliseconds wait);
  void ListMatchingTopics();
  void SetFault(std::optional<Error> fault);
  void ApplyMarks();
  void Report();

  const KafkaClient& client_;
  const KafkaOptions options_;
  const bool warns_;
  const std::shared_ptr<Clock> clock_;
  std::atomic<int64_t> last_checkpoint_ = 0;

  mutable std::mutex mutex_;
  IngestMonitor* monitor_ = nullptr;
  int64_t reported_lag_ = 0;
  std::vector<std::string> topics_;
  std::optional<Surveying> surveying_;
  Milliseconds began_{};
  Milliseconds next_survey_{};
  Milliseconds next_listing_{};
  std::shared_ptr<const Survey> survey_;
  std::optional<Error> fault_;
  TopicPositions starts_;
  TopicPositions committed_;
  std::map<int64_t, TopicPositions> marks_;
  bool has_news_ = false;
  GroupReporter group_;
};

}  // namespace calve
