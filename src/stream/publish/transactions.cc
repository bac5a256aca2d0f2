#include "stream/publish/transactions.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

namespace calve {
namespace {

Milliseconds TransactionTimeoutOf(const KafkaSettings& settings) {
  const auto given = settings.find("transaction.timeout.ms");
  return Milliseconds(ParseInteger(given == settings.end() ? "" : given->second).value_or(60'000));
}

KafkaClientOptions PublisherOptions(const PublishTarget& target, const std::string& identity) {
  // librdkafka wants a request to time out before its transaction does.
  const auto patience = std::clamp<int64_t>(TransactionTimeoutOf(target.settings).count() - 100, 900, 15'000);
  return {
      .type = RD_KAFKA_PRODUCER,
      .brokers = target.brokers,
      .settings = target.settings,
      .defaults = {{"partitioner", "murmur2_random"},  // As Java's clients place keys.
                   {"compression.type", "lz4"},
                   {"queue.buffering.max.kbytes", "65536"},
                   {"socket.timeout.ms", std::to_string(patience)}},
      .fixed = {{"transactional.id", Format("calve.{}.{}", target.topic, identity)}, {"enable.idempotence", "true"}}};
}

// The transaction is lost, but nothing is wrong with its messages.
bool IsLapsedTransaction(rd_kafka_resp_err_t code) {
  constexpr std::array kLapses = {
      RD_KAFKA_RESP_ERR_INVALID_PRODUCER_EPOCH, RD_KAFKA_RESP_ERR_INVALID_PRODUCER_ID_MAPPING,
      RD_KAFKA_RESP_ERR_UNKNOWN_PRODUCER_ID,    RD_KAFKA_RESP_ERR_OUT_OF_ORDER_SEQUENCE_NUMBER,
      RD_KAFKA_RESP_ERR_INVALID_TXN_STATE,      RD_KAFKA_RESP_ERR_CONCURRENT_TRANSACTIONS,
      RD_KAFKA_RESP_ERR__INCONSISTENT};
  return std::ranges::contains(kLapses, code);
}

std::string_view BytesOfKafka(const void* bytes, size_t size) { return {static_cast<const char*>(bytes), size}; }

}  // namespace

TopicTransactions::TopicTransactions(const PublishTarget& target, std::string identity, Runtime runtime)
    : target_(target),
      identity_(std::move(identity)),
      position_topic_("_calve-positions." + target.topic),
      runtime_(std::move(runtime)),
      timeout_(TransactionTimeoutOf(target.settings)),
      producer_(PublisherOptions(target, identity_)) {
  if (!HasTopic(position_topic_)) CreateTopic(position_topic_, true);
  Call("start publishing", [&] { return rd_kafka_init_transactions(producer_.handle(), 1000); });
}

TopicTransactions::~TopicTransactions() {
  if (!is_open_) return;
  // Readers would otherwise wait for the timeout.
  if (rd_kafka_error_t* error = rd_kafka_abort_transaction(producer_.handle(), 2000)) rd_kafka_error_destroy(error);
}

// A call that runs out of time goes on in the background, and the same call takes it up again.
void TopicTransactions::Call(std::string_view action, const std::function<rd_kafka_error_t*()>& call) {
  const Milliseconds deadline = runtime_.clock->Monotonic() + std::max(producer_.patience(), Milliseconds(15'000));
  while (const KafkaOwned<rd_kafka_error_t, rd_kafka_error_destroy> error{call()}) {
    producer_.CheckHandshake();
    if (rd_kafka_error_is_retriable(error.get()) != 0 && runtime_.clock->Monotonic() < deadline) continue;
    const rd_kafka_resp_err_t code = rd_kafka_error_code(error.get());
    if (code == RD_KAFKA_RESP_ERR__FENCED || code == RD_KAFKA_RESP_ERR_PRODUCER_FENCED) {
      Fail(ErrorKind::kConflict,
           "another process has taken over publishing to {}, or this one stood still for longer than a transaction may "
           "last. Nothing was lost or doubled",
           target_.topic);
    }
    const Error cause = producer_.ErrorFor(code, action, rd_kafka_error_string(error.get()));
    throw Error(IsLapsedTransaction(code) ? ErrorKind::kUnavailable : cause.kind(), cause.what());
  }
}

bool TopicTransactions::HasTopic(const std::string& topic) {
  const KafkaOwned<rd_kafka_topic_t, rd_kafka_topic_destroy> handle(
      rd_kafka_topic_new(producer_.handle(), topic.c_str(), nullptr));
  if (!handle) throw producer_.ErrorFor(rd_kafka_last_error(), "use topic " + topic);
  const rd_kafka_metadata_t* answer = nullptr;
  rd_kafka_resp_err_t code =
      rd_kafka_metadata(producer_.handle(), 0, handle.get(), &answer, static_cast<int>(producer_.patience().count()));
  const KafkaOwned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(answer);
  producer_.CheckHandshake();
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR && metadata->topic_cnt == 1) code = metadata->topics[0].err;
  if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return false;
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw producer_.ErrorFor(code, "look up topic " + topic);
  return true;
}

void TopicTransactions::CreateTopic(const std::string& topic, bool for_positions) {
  std::array<char, 256> cause{};
  const KafkaOwned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> definition(
      rd_kafka_NewTopic_new(topic.c_str(), for_positions ? 1 : -1, -1, cause.data(), cause.size()));
  if (!definition) Fail(ErrorKind::kUsage, "cannot create topic {}: {}", topic, cause.data());
  if (for_positions) {
    rd_kafka_NewTopic_set_config(definition.get(), "cleanup.policy", "compact");
    rd_kafka_NewTopic_set_config(definition.get(), "segment.bytes", "8388608");
  }
  const KafkaQueue queue(rd_kafka_queue_new(producer_.handle()));
  rd_kafka_NewTopic_t* list = definition.get();
  rd_kafka_CreateTopics(producer_.handle(), &list, 1, nullptr, queue.get());
  const KafkaEvent event(rd_kafka_queue_poll(queue.get(), -1));  // The request has a timeout of its own.
  const std::string action = "create topic " + topic;
  if (const rd_kafka_resp_err_t code = rd_kafka_event_error(event.get()); code != RD_KAFKA_RESP_ERR_NO_ERROR) {
    throw producer_.ErrorFor(code, action, rd_kafka_event_error_string(event.get()));
  }
  size_t count = 0;
  const auto* results = rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(event.get()), &count);
  const rd_kafka_resp_err_t code = count == 1 ? rd_kafka_topic_result_error(results[0]) : RD_KAFKA_RESP_ERR__BAD_MSG;
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR && code != RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) {
    throw producer_.ErrorFor(code, action);
  }
  for (int tries = 0; tries < 100 && !HasTopic(topic); ++tries) runtime_.clock->Sleep(Milliseconds(50));
}

// A reader of committed messages that has come to a marker of our own has seen every earlier transaction's outcome.
std::optional<std::string> TopicTransactions::ReadPosition() {
  const std::string marker = runtime_.random->Uuid();
  Produce(position_topic_, 0, "start", marker);
  End();
  std::optional<std::string> position = ReadUpTo(marker);
  if (HasTopic(target_.topic)) return position;
  if (position) {
    Fail(ErrorKind::kNotFound,
         "the topic {} is gone. Create it to go on from the last position, or give another --consumer to publish the "
         "whole table again",
         target_.topic);
  }
  CreateTopic(target_.topic, false);
  return position;
}

std::optional<std::string> TopicTransactions::ReadUpTo(std::string_view marker) {
  const KafkaClient consumer(
      {.brokers = target_.brokers,
       .settings = target_.settings,
       .defaults = {{"fetch.wait.max.ms", "20"}, {"fetch.queue.backoff.ms", "10"}},
       .fixed = {
           {"isolation.level", "read_committed"}, {"enable.auto.commit", "false"}, {"auto.offset.reset", "earliest"}}});
  const std::string action = "read the position from topic " + position_topic_;
  const KafkaOwned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic(
      rd_kafka_topic_new(consumer.handle(), position_topic_.c_str(), nullptr));
  if (!topic || rd_kafka_consume_start(topic.get(), 0, RD_KAFKA_OFFSET_BEGINNING) != 0) {
    throw consumer.ErrorFor(rd_kafka_last_error(), action);
  }
  const auto stop = [](rd_kafka_topic_t* consumed) { rd_kafka_consume_stop(consumed, 0); };
  const std::unique_ptr<rd_kafka_topic_t, decltype(stop)> consuming(topic.get(), stop);
  for (std::optional<std::string> position;;) {
    const KafkaOwned<rd_kafka_message_t, rd_kafka_message_destroy> message(rd_kafka_consume(topic.get(), 0, 15'000));
    if (message && message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) continue;
    if (!message || message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
      throw consumer.ErrorFor(message ? message->err : RD_KAFKA_RESP_ERR__TIMED_OUT, action);
    }
    const std::string_view value = BytesOfKafka(message->payload, message->len);
    if (value == marker) return position;
    if (BytesOfKafka(message->key, message->key_len) != identity_) continue;
    position = message->payload != nullptr ? std::optional<std::string>(value) : std::nullopt;
  }
}

void TopicTransactions::Produce(const std::string& topic, int32_t partition, std::optional<std::string_view> key,
                                std::optional<std::string_view> value) {
  const auto begin = [&] { return rd_kafka_begin_transaction(producer_.handle()); };
  if (!is_open_) Call("begin a transaction", begin);
  is_open_ = true;
  const std::string_view key_bytes = key.value_or(std::string_view());
  const std::string_view value_bytes = value.value_or(std::string_view());
  std::array<rd_kafka_vu_t, 5> parts{};
  parts[0] = {.vtype = RD_KAFKA_VTYPE_TOPIC, .u = {.cstr = topic.c_str()}};
  parts[1] = {.vtype = RD_KAFKA_VTYPE_PARTITION, .u = {.i32 = partition}};
  parts[2] = {.vtype = RD_KAFKA_VTYPE_MSGFLAGS, .u = {.i = RD_KAFKA_MSG_F_COPY | RD_KAFKA_MSG_F_BLOCK}};
  parts[3] = {.vtype = RD_KAFKA_VTYPE_KEY, .u = {.mem = {const_cast<char*>(key_bytes.data()), key_bytes.size()}}};
  parts[4] = {.vtype = RD_KAFKA_VTYPE_VALUE, .u = {.mem = {const_cast<char*>(value_bytes.data()), value_bytes.size()}}};
  const KafkaOwned<rd_kafka_error_t, rd_kafka_error_destroy> error(
      rd_kafka_produceva(producer_.handle(), parts.data(), parts.size()));
  if (!error) return;
  const rd_kafka_resp_err_t code = rd_kafka_error_code(error.get());
  if (code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE) {
    Fail(ErrorKind::kInvalid,
         "a change of {} is too large for topic {}. Raise --kafka message.max.bytes, and the topic's max.message.bytes",
         FormatByteSize(std::ssize(value_bytes)), topic);
  }
  // The transaction has failed in the background. Any call about it says why.
  if (code == RD_KAFKA_RESP_ERR__STATE || code == RD_KAFKA_RESP_ERR__FATAL || code == RD_KAFKA_RESP_ERR__FENCED) {
    Call("publish to " + topic, begin);
  }
  throw producer_.ErrorFor(code, "publish to " + topic);
}

void TopicTransactions::End() {
  Call("publish to " + target_.topic, [&] { return rd_kafka_commit_transaction(producer_.handle(), 1000); });
  is_open_ = false;
  producer_.Poll();
}

void TopicTransactions::Send(std::optional<std::string_view> key, std::optional<std::string_view> value) {
  Produce(target_.topic, key ? RD_KAFKA_PARTITION_UA : 0, key, value);
}

void TopicTransactions::Commit(std::string_view position) {
  Produce(position_topic_, 0, identity_, position);
  End();
}

}  // namespace calve
