#include "stream/kafka/fetcher.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/limits.h"
#include "stream/kafka/group_offsets.h"

namespace calve {
namespace {

KafkaClientOptions FetcherOptions(const std::string& brokers, const SourceOptions& options) {
  // A fetch is small beside the queue, because all of it is decompressed at once.
  const int64_t queue_bytes = std::clamp<int64_t>(options.memory_limit / 64, 1 << 20, 64 << 20);
  const std::string fetch_bytes = std::to_string(queue_bytes / 4);
  const int64_t largest_reply = std::clamp<int64_t>(ProcessLimits().record_bytes * 2, 128 << 20, 2'000'000'000);
  const std::string group = GroupOf(options.kafka);
  return {.brokers = brokers,
          .settings = options.kafka.settings,
          .defaults = {{"group.id", group.empty() ? "calve" : group},  // Never joined, but assigning needs one.
                       {"check.crcs", "true"},
                       {"queued.max.messages.kbytes", std::to_string(queue_bytes / 1024)},
                       {"queued.min.messages", std::to_string(queue_bytes / 512)},
                       {"message.max.bytes", fetch_bytes},
                       {"fetch.max.bytes", fetch_bytes},
                       {"max.partition.fetch.bytes", fetch_bytes},
                       {"receive.message.max.bytes", std::to_string(largest_reply)},
                       {"fetch.queue.backoff.ms", "5"},
                       {"fetch.wait.max.ms", "100"}},
          .fixed = FixedReaderSettings()};
}

// To ask librdkafka for headers costs an allocation even if there are none. It leaves a value where it was received,
// and there the count of headers comes next. Formats older than headers have no leader epoch either. librdkafka does
// not promise that layout: its version is pinned, and test_messages.py checks it.
bool MayHaveHeaders(const rd_kafka_message_t& message) {
  if (message.len == 0 || rd_kafka_message_leader_epoch(&message) < 0) return true;
  return static_cast<const char*>(message.payload)[message.len] != 0;
}

}  // namespace

KafkaSettings FixedReaderSettings() {
  return {{"isolation.level", "read_committed"},
          {"auto.offset.reset", "error"},
          {"enable.auto.commit", "false"},
          {"enable.auto.offset.store", "false"},
          {"enable.partition.eof", "true"}};
}

Fetcher::Fetcher(const std::string& brokers, const SourceOptions& options, FetchCursors& cursors)
    : client_(FetcherOptions(brokers, options)),
      queue_(rd_kafka_queue_get_consumer(client_.handle())),
      cursors_(cursors) {
  if (!queue_) Fail(ErrorKind::kUsage, "--kafka group.id needs a name");
  const KafkaPartitionList list(rd_kafka_topic_partition_list_new(0));
  for (const auto& [where, cursor] : cursors) {
    if (cursor.is_done()) continue;
    rd_kafka_topic_partition_t* item =
        rd_kafka_topic_partition_list_add(list.get(), where.topic.c_str(), where.partition);
    item->offset = cursor.next.offset;
    rd_kafka_topic_partition_set_leader_epoch(item, cursor.next.leader_epoch);
  }
  const rd_kafka_resp_err_t code = rd_kafka_assign(client_.handle(), list.get());
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw client_.ErrorFor(code, "start reading");
}

bool Fetcher::Gather(MessageBatch& batch, size_t bytes) {
  client_.Poll();
  bool has_moved = false;
  std::array<rd_kafka_message_t*, 128> arrived{};
  while (!fault_ && batch.bytes() < bytes) {
    const ssize_t count = rd_kafka_consume_batch_queue(queue_.get(), 0, arrived.data(), arrived.size());
    if (count <= 0) break;
    for (rd_kafka_message_t* message : std::span(arrived).first(count)) {
      // librdkafka goes on past messages that it cannot read, and we must not.
      if (!fault_) has_moved |= Accept(*message, batch);
      rd_kafka_message_destroy(message);
    }
  }
  return has_moved;
}

FetchCursor* Fetcher::CursorOf(const rd_kafka_message_t& message) {
  if (message.rkt == nullptr) return nullptr;
  if (message.rkt != last_topic_ || last_cursor_ == nullptr ||
      message.partition != last_cursor_->origin->partition->partition) {
    const auto found = cursors_.find({.topic = rd_kafka_topic_name(message.rkt), .partition = message.partition});
    last_topic_ = message.rkt;
    last_cursor_ = found != cursors_.end() ? &found->second : nullptr;
  }
  return last_cursor_;
}

bool Fetcher::Accept(rd_kafka_message_t& message, MessageBatch& batch) {
  FetchCursor* cursor = CursorOf(message);
  if (cursor == nullptr || cursor->is_done()) return false;
  const bool is_eof = message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
  if (!is_eof && message.err != RD_KAFKA_RESP_ERR_NO_ERROR) {
    NoteError(*cursor, message.err, rd_kafka_message_errstr(&message));
    return false;
  }
  if (message.offset < cursor->next.offset + (is_eof ? 1 : 0)) return false;

  if (is_eof || message.offset >= cursor->end) {
    // What lies between is transaction markers, and aborted or compacted messages.
    cursor->next = {.offset = std::min(message.offset, cursor->end)};
    batch.SkipTo(cursor->origin, cursor->next.offset);
  } else {
    rd_kafka_headers_t* headers = nullptr;
    const rd_kafka_resp_err_t code =
        MayHaveHeaders(message) ? rd_kafka_message_headers(&message, &headers) : RD_KAFKA_RESP_ERR__NOENT;
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR && code != RD_KAFKA_RESP_ERR__NOENT) {
      fault_ = FetchFault{.where = *cursor->origin->partition, .detail = "its headers are damaged"};
      return false;
    }
    batch.Add(cursor->origin, message, headers);
    cursor->next = {.offset = message.offset + 1, .leader_epoch = rd_kafka_message_leader_epoch(&message)};
  }
  if (cursor->is_done()) Pause(*cursor);
  return true;
}

// librdkafka itself retries after passing faults, and surveys tell of missing topics.
void Fetcher::NoteError(const FetchCursor& cursor, rd_kafka_resp_err_t code, const char* detail) {
  if (client_.ErrorFor(code, "fetch").kind() != ErrorKind::kIo) return;
  fault_ = FetchFault{.where = *cursor.origin->partition,
                      .is_offset_refused = code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET,
                      .detail = client_.Redact(detail)};
}

void Fetcher::Pause(const FetchCursor& cursor) const {
  const KafkaPartitionList list(rd_kafka_topic_partition_list_new(1));
  const TopicPartition& where = *cursor.origin->partition;
  rd_kafka_topic_partition_list_add(list.get(), where.topic.c_str(), where.partition);
  rd_kafka_pause_partitions(client_.handle(), list.get());
}

}  // namespace calve
