#include "stream/kafka/options.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/iso8601.h"

namespace calve {
namespace {

constexpr std::string_view kKafkaScheme = "kafka://";

bool IsMadeOf(std::string_view text, std::string_view signs) {
  return std::ranges::all_of(text, [&](unsigned char c) { return std::isalnum(c) != 0 || signs.contains(c); });
}

bool IsBrokerAddress(std::string_view address) {
  const size_t colon = address.rfind(':');
  const bool has_port = colon != std::string_view::npos && !address.ends_with(']');
  const std::string_view host = has_port ? address.substr(0, colon) : address;
  const int64_t port = has_port ? ParseInteger(address.substr(colon + 1)).value_or(0) : 9092;
  return !host.empty() && IsMadeOf(host, host.starts_with('[') ? "[]:.%" : ".-_") && port > 0 && port < 65'536;
}

}  // namespace

KafkaSettings ParseKafkaSettings(const std::vector<std::string>& pairs) {
  KafkaSettings settings;
  for (const std::string& pair : pairs) {
    const size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos || !IsMadeOf(pair.substr(0, equals), "._")) {
      Fail(ErrorKind::kUsage, "--kafka takes KEY=VALUE, such as security.protocol=SASL_SSL");
    }
    settings[pair.substr(0, equals)] = pair.substr(equals + 1);
  }
  return settings;
}

bool IsKafkaUrl(std::string_view text) { return text.starts_with(kKafkaScheme); }

KafkaUrl ParseKafkaUrl(std::string_view text) {
  if (text.find_first_of("@?") != std::string_view::npos) {
    Fail(ErrorKind::kUsage,
         "a Kafka address holds no credentials or settings; give them as --kafka sasl.username=NAME and the like");
  }
  const std::string_view rest = text.substr(std::min(text.size(), kKafkaScheme.size()));
  const size_t slash = std::min(rest.find('/'), rest.size());
  KafkaUrl url{.brokers = std::string(rest.substr(0, slash)),
               .topic = std::string(rest.substr(std::min(slash + 1, rest.size())))};
  if (!IsKafkaUrl(text) || url.brokers.empty() || !std::ranges::all_of(Split(url.brokers, ','), IsBrokerAddress)) {
    Fail(ErrorKind::kUsage, "{} is not of the form kafka://HOST:PORT,.../TOPIC", Quote(text));
  }
  if (!IsMadeOf(url.topic, "._-") || url.topic.size() > 249) {
    Fail(ErrorKind::kUsage, "{} is no topic name: Kafka allows up to 249 letters, digits, '.', '_' and '-'",
         Quote(url.topic));
  }
  return url;
}

std::optional<TopicPoint> ParseTopicPoint(std::string_view text) {
  if (text == "earliest") return TopicPoint{.kind = TopicPoint::Kind::kEarliest};
  if (text == "latest") return TopicPoint{.kind = TopicPoint::Kind::kLatest};
  std::optional<int64_t> millis = ParseInteger(text);
  if (const std::optional<DateTime> time = ParseDateTime(text)) {
    millis = (time->seconds * 1000) + ((time->nanos + 999'999) / 1'000'000);
  }
  if (!millis) return std::nullopt;
  // Kafka gives negative times other meanings.
  return TopicPoint{.kind = TopicPoint::Kind::kTime, .time_ms = std::max<int64_t>(*millis, 0)};
}

}  // namespace calve
