#pragma once

#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "stream/kafka/client.h"
#include "stream/kafka/message_batch.h"
#include "stream/source/source.h"

namespace calve {

// How far one partition has been fetched.
struct FetchCursor {
  std::shared_ptr<Origin> origin;
  PartitionPosition next;
  int64_t end = std::numeric_limits<int64_t>::max();  // Where to stop.

  bool is_done() const { return next.offset >= end; }
};
using FetchCursors = std::map<TopicPartition, FetchCursor>;

// Why a partition cannot be read past its cursor.
struct FetchFault {
  TopicPartition where;
  bool is_offset_refused = false;  // The broker does not have that place in the log.
  std::string detail;
};

// Settings that a user may not change, in any client of a source.
KafkaSettings FixedReaderSettings();

// Fetches the committed messages of many partitions at once, in the background and within a share of the memory.
class Fetcher {
 public:
  // It starts at the cursors, and moves them. For other partitions or places, make another.
  Fetcher(const std::string& brokers, const SourceOptions& options, FetchCursors& cursors);

  // Moves what has arrived into `batch`, until that holds `bytes`. False if no cursor has moved.
  bool Gather(MessageBatch& batch, size_t bytes);

  // Once there is one, nothing more is gathered.
  const std::optional<FetchFault>& fault() const { return fault_; }

 private:
  bool Accept(rd_kafka_message_t& message, MessageBatch& batch);
  FetchCursor* CursorOf(const rd_kafka_message_t& message);
  void NoteError(const FetchCursor& cursor, rd_kafka_resp_err_t code, const char* detail);
  void Pause(const FetchCursor& cursor) const;

  KafkaClient client_;
  KafkaQueue queue_;
  FetchCursors& cursors_;
  std::optional<FetchFault> fault_;

  // Messages come in runs of one partition.
  const rd_kafka_topic_t* last_topic_ = nullptr;
  FetchCursor* last_cursor_ = nullptr;
};

}  // namespace calve
