#pragma once

#include <librdkafka/rdkafka.h>

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/runtime.h"
#include "stream/kafka/options.h"

namespace calve {

// Owns one of librdkafka's objects.
template <auto Destroy>
struct KafkaDeleter {
  void operator()(auto* object) const { Destroy(object); }
};
template <typename Object, auto Destroy>
using KafkaOwned = std::unique_ptr<Object, KafkaDeleter<Destroy>>;
using KafkaQueue = KafkaOwned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using KafkaEvent = KafkaOwned<rd_kafka_event_t, rd_kafka_event_destroy>;
using KafkaPartitionList = KafkaOwned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

struct KafkaClientOptions {
  rd_kafka_type_t type = RD_KAFKA_CONSUMER;  // Without a group.id, a consumer serves for requests alone.
  std::string brokers;
  KafkaSettings settings;  // The user's.
  KafkaSettings defaults;  // Those give way to the user's.
  KafkaSettings fixed;     // Correctness rests on those: another value from the user is a kUsage error.
};

// A librdkafka client. It connects in the background, logs nothing unless the settings ask for `debug`, and keeps
// secrets out of all text that it gives. Any thread may use it. Its queues and messages must go before it does.
class KafkaClient {
 public:
  // An unknown setting or a bad value is a kUsage error.
  explicit KafkaClient(const KafkaClientOptions& options);
  ~KafkaClient();
  KafkaClient(const KafkaClient&) = delete;
  KafkaClient& operator=(const KafkaClient&) = delete;

  rd_kafka_t* handle() const { return handle_; }
  const std::string& brokers() const { return brokers_; }

  // How long to wait for an answer: socket.timeout.ms.
  Milliseconds patience() const { return patience_; }

  // Takes in reports of trouble with connections. Call it, or rd_kafka_poll(), now and then.
  void Poll() const { rd_kafka_poll(handle_, 0); }

  // "cannot <action> at <brokers>: <cause>". Its kind is kUnavailable if the same call may work later, kNotFound for an
  // unknown topic, and otherwise kIo.
  Error ErrorFor(rd_kafka_resp_err_t code, std::string_view action, std::string_view detail = {}) const;

  // Fails with kIo if a broker has refused the credentials, or either side the other's certificate.
  void CheckHandshake() const;

  std::string Redact(std::string text) const;

 private:
  void Configure(rd_kafka_conf_t* conf, const KafkaClientOptions& options);
  static void OnLog(const rd_kafka_t* handle, int level, const char* facility, const char* text);
  static void OnError(rd_kafka_t* handle, int code, const char* text, void* self);

  std::string brokers_;
  std::vector<std::string> secrets_;
  bool debugs_ = false;
  Milliseconds patience_{};
  rd_kafka_t* handle_ = nullptr;

  mutable std::mutex mutex_;
  std::string last_trouble_;
  std::string refusal_;
};

}  // namespace calve
