#include "stream/kafka/client.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <tuple>

#include "base/log.h"

namespace calve {
namespace {

bool IsSecretSetting(std::string_view name) {
  constexpr std::array kWords = {"password", "passphrase", "secret", "key.pem", "jaas", "oauthbearer.config"};
  return std::ranges::any_of(kWords, [&](const char* word) { return name.contains(word); });
}

KafkaSettings CommonDefaults(const KafkaSettings& user) {
  KafkaSettings defaults = {{"client.id", "calve"},
                            {"enable.metrics.push", "false"},
                            {"socket.timeout.ms", "15000"},
                            {"socket.keepalive.enable", "true"},
                            {"socket.nagle.disable", "true"},
                            {"reconnect.backoff.max.ms", "2000"},
                            {"topic.metadata.refresh.interval.ms", "10000"},
                            {"allow.auto.create.topics", "false"}};
  // OpenSSL's own default is a folder of the machine that built it.
  if (!user.contains("ssl.ca.pem") && std::getenv("SSL_CERT_FILE") == nullptr) defaults["ssl.ca.location"] = "probe";
  return defaults;
}

// Faults that end by themselves or when a broker comes back.
bool IsPassingFault(rd_kafka_resp_err_t code) {
  constexpr std::array kPassing = {RD_KAFKA_RESP_ERR__TRANSPORT,
                                   RD_KAFKA_RESP_ERR__TIMED_OUT,
                                   RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE,
                                   RD_KAFKA_RESP_ERR__MSG_TIMED_OUT,
                                   RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN,
                                   RD_KAFKA_RESP_ERR__RESOLVE,
                                   RD_KAFKA_RESP_ERR__SSL,
                                   RD_KAFKA_RESP_ERR__AUTHENTICATION,
                                   RD_KAFKA_RESP_ERR__DESTROY_BROKER,
                                   RD_KAFKA_RESP_ERR__WAIT_COORD,
                                   RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION,
                                   RD_KAFKA_RESP_ERR__UNKNOWN_BROKER,
                                   RD_KAFKA_RESP_ERR__NOENT,
                                   RD_KAFKA_RESP_ERR_UNKNOWN,
                                   RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT,
                                   RD_KAFKA_RESP_ERR_NETWORK_EXCEPTION,
                                   RD_KAFKA_RESP_ERR_BROKER_NOT_AVAILABLE,
                                   RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE,
                                   RD_KAFKA_RESP_ERR_REPLICA_NOT_AVAILABLE,
                                   RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION,
                                   RD_KAFKA_RESP_ERR_FENCED_LEADER_EPOCH,
                                   RD_KAFKA_RESP_ERR_UNKNOWN_LEADER_EPOCH,
                                   RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE,
                                   RD_KAFKA_RESP_ERR_KAFKA_STORAGE_ERROR,
                                   RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS,
                                   RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS,
                                   RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE,
                                   RD_KAFKA_RESP_ERR_NOT_COORDINATOR};
  return std::ranges::contains(kPassing, code);
}

// librdkafka starts a line with its thread's name, in brackets.
std::string_view WithoutThreadName(std::string_view text) {
  const size_t end = text.starts_with("[thrd:") ? text.find("]: ") : std::string_view::npos;
  return end == std::string_view::npos ? text : text.substr(end + 3);
}

}  // namespace

KafkaClient::KafkaClient(const KafkaClientOptions& options)
    : brokers_(options.brokers), debugs_(options.settings.contains("debug")) {
  for (const auto& [name, value] : options.settings) {
    if (IsSecretSetting(name) && !value.empty()) secrets_.push_back(value);
  }
  KafkaOwned<rd_kafka_conf_t, rd_kafka_conf_destroy> conf(rd_kafka_conf_new());
  Configure(conf.get(), options);
  rd_kafka_conf_set_opaque(conf.get(), this);
  rd_kafka_conf_set_log_cb(conf.get(), OnLog);
  rd_kafka_conf_set_error_cb(conf.get(), OnError);
  std::array<char, 512> cause{};
  handle_ = rd_kafka_new(options.type, conf.get(), cause.data(), cause.size());
  if (handle_ == nullptr) Fail(ErrorKind::kUsage, "the --kafka settings do not work: {}", Redact(cause.data()));
  std::ignore = conf.release();  // The client has it now.
}

KafkaClient::~KafkaClient() { rd_kafka_destroy_flags(handle_, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE); }

void KafkaClient::Configure(rd_kafka_conf_t* conf, const KafkaClientOptions& options) {
  if (options.settings.contains("bootstrap.servers") || options.settings.contains("metadata.broker.list")) {
    Fail(ErrorKind::kUsage, "the brokers are named in the address, kafka://HOST:PORT,.../TOPIC, and not by --kafka");
  }
  for (const auto& [name, value] : options.fixed) {
    const auto given = options.settings.find(name);
    if (given == options.settings.end() || given->second == value) continue;
    Fail(ErrorKind::kUsage, "--kafka cannot change {}: each record arrives exactly once only with {}", name, value);
  }
  const KafkaSettings brokers = {{"bootstrap.servers", brokers_}};
  for (const KafkaSettings& layer :
       {CommonDefaults(options.settings), options.defaults, options.settings, options.fixed, brokers}) {
    for (const auto& [name, value] : layer) {
      std::array<char, 512> cause{};
      if (rd_kafka_conf_set(conf, name.c_str(), value.c_str(), cause.data(), cause.size()) != RD_KAFKA_CONF_OK) {
        Fail(ErrorKind::kUsage, "--kafka {}: {}", name, Redact(cause.data()));
      }
      if (name == "socket.timeout.ms") patience_ = Milliseconds(ParseInteger(value).value_or(15'000));
    }
  }
}

void KafkaClient::OnLog(const rd_kafka_t* handle, int /*level*/, const char* facility, const char* text) {
  auto* self = static_cast<KafkaClient*>(handle != nullptr ? rd_kafka_opaque(handle) : nullptr);
  if (self == nullptr) return;
  if (self->debugs_) Log(LogLevel::kNotice, self->Redact(Format("librdkafka {}: {}", facility, text)));
  if (std::string_view(facility) != "FAIL") return;
  const std::scoped_lock lock(self->mutex_);
  self->last_trouble_ = WithoutThreadName(text);
}

void KafkaClient::OnError(rd_kafka_t* /*handle*/, int code, const char* text, void* self) {
  const std::string_view cause = text;
  const bool is_refusal = (code == RD_KAFKA_RESP_ERR__AUTHENTICATION && !cause.contains("Broker transport failure")) ||
                          (cause.contains("SSL routines") && cause.contains("certificate"));
  if (!is_refusal) return;
  auto& client = *static_cast<KafkaClient*>(self);
  const std::scoped_lock lock(client.mutex_);
  client.refusal_ = cause;
}

Error KafkaClient::ErrorFor(rd_kafka_resp_err_t code, std::string_view action, std::string_view detail) const {
  std::string cause(detail.empty() ? rd_kafka_err2str(code) : detail);
  const bool is_passing = IsPassingFault(code);
  const bool is_missing = code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART || code == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC ||
                          code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_ID;
  if (is_passing && code < RD_KAFKA_RESP_ERR__END) {
    const std::scoped_lock lock(mutex_);
    if (!last_trouble_.empty()) cause = Format("no answer. The last fault was: {}", last_trouble_);
  }
  return {is_passing   ? ErrorKind::kUnavailable
          : is_missing ? ErrorKind::kNotFound
                       : ErrorKind::kIo,
          Format("cannot {} at {}: {}", action, brokers_, Redact(std::move(cause)))};
}

void KafkaClient::CheckHandshake() const {
  Poll();
  const std::scoped_lock lock(mutex_);
  if (refusal_.empty()) return;
  Fail(ErrorKind::kIo, "cannot connect to Kafka: {}. Check the --kafka settings", Redact(refusal_));
}

std::string KafkaClient::Redact(std::string text) const {
  constexpr std::string_view kMask = "[secret]";
  for (const std::string& secret : secrets_) {
    for (size_t at = text.find(secret); at != std::string::npos; at = text.find(secret, at + kMask.size())) {
      text.replace(at, secret.size(), kMask);
    }
  }
  return text;
}

}  // namespace calve
