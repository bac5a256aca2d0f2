#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "stream/kafka/fetcher.h"
#include "stream/kafka/survey.h"

namespace calve {

// Turns partitions into chunks, without blocking for long.
//
// librdkafka follows a topic that is deleted and recreated, at the same offsets and without a word. So a batch of
// messages is handed out only after the brokers have said, later than it was fetched, that its topics have their ids,
// or have said for some seconds that they are gone.
class TopicReader {
 public:
  // `client` serves for those questions.
  TopicReader(const KafkaClient& client, const SourceOptions& options, Clock& clock);

  void AddPartition(const TopicPartition& where, FetchCursor cursor);
  const FetchCursors& cursors() const { return cursors_; }

  // Nothing if none is ready.
  std::optional<Chunk> Next();

  // Whether every partition has been handed out to its end.
  bool ended() const;

  // When a message or a chunk last moved, if the last call of Next() moved none.
  std::optional<Milliseconds> quiet_since() const { return quiet_since_; }

  // What keeps it from going on. Each is set only once all that came before has been handed out.
  std::optional<std::string> recreated_topic() const { return ready_.empty() ? recreated_ : std::nullopt; }
  std::optional<FetchFault> fault() const { return holds_nothing() ? fault_ : std::nullopt; }

 private:
  bool holds_nothing() const { return ready_.empty() && unconfirmed_.empty() && batch_.empty(); }
  bool Gather();
  void Ask();
  void Hear();

  const KafkaClient& client_;
  const SourceOptions& options_;
  Clock& clock_;
  size_t batch_bytes_;
  FetchCursors cursors_;
  std::optional<Fetcher> fetcher_;

  // Messages pass through these in turn.
  MessageBatch batch_;
  std::deque<Chunk> unconfirmed_;
  std::deque<Chunk> ready_;

  std::optional<KafkaReply<TopicInfos>> confirmation_;
  Milliseconds next_question_{};
  std::optional<Milliseconds> missing_since_;  // Every answer since then has lacked a topic of the batch.
  std::optional<Milliseconds> quiet_since_;
  std::optional<std::string> recreated_;
  std::optional<FetchFault> fault_;
};

}  // namespace calve
