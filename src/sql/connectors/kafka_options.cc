#include <algorithm>
#include <memory>
#include <regex>

#include "base/text.h"
#include "sql/connectors/connector_options.h"

namespace calve {
namespace {

// 'partition:0,offset:42;partition:1,offset:300'
std::map<int32_t, int64_t> RequireOffsets(OptionReader& options, const std::string& key) {
  std::string text = options.Require(key);
  std::erase(text, ' ');
  std::map<int32_t, int64_t> offsets;
  for (const std::string& entry : Split(text, ';')) {
    const std::vector<std::string> halves = Split(entry, ',');
    const auto number = [&](size_t half, std::string_view label) {
      const bool is_there = halves.size() == 2 && halves[half].starts_with(label);
      return is_there ? ParseInteger(halves[half].substr(label.size())).value_or(-1) : -1;
    };
    const int64_t partition = number(0, "partition:");
    const int64_t offset = number(1, "offset:");
    if (partition < 0 || partition > INT32_MAX || offset < 0 || !offsets.emplace(partition, offset).second) {
      options.FailAt(key, "offsets are given as 'partition:0,offset:42;partition:1,offset:300', each partition once");
    }
  }
  return offsets;
}

int64_t RequireMillis(OptionReader& options, const std::string& key) {
  options.Require(key);
  const int64_t millis = options.TakeInteger(key).value_or(0);
  if (millis < 0) options.FailAt(key, "a time is given in milliseconds since 1970");
  return millis;
}

void ReadTopics(OptionReader& options, StreamSource& source) {
  const std::string brokers = options.Require("properties.bootstrap.servers");
  if (const std::optional<std::string> pattern = options.Take("topic-pattern")) {
    try {
      const auto expression = std::make_shared<const std::regex>(*pattern);
      source.options.kafka.topic_filter = [expression](const std::string& topic) {
        return std::regex_match(topic, *expression);
      };
    } catch (const std::regex_error& error) {
      options.FailAt("topic-pattern", Format("this is no regular expression: {}", error.what()));
    }
    source.options.sources = {"kafka://" + brokers};
    source.identity = *pattern;
    return;
  }
  std::vector<std::string> topics = Split(options.Require("topic"), ';');
  for (std::string& topic : topics) topic = std::string(Trim(topic));
  std::ranges::sort(topics);
  for (const std::string& topic : topics) {
    try {
      ParseKafkaUrl(source.options.sources.emplace_back(Format("kafka://{}/{}", brokers, topic)));
    } catch (const Error& error) {
      options.FailAt("topic", error.what());
    }
  }
  source.identity = Join(topics, ";");
}

void ReadHistory(const Scope& scope, OptionReader& options, StreamSource& source) {
  const Statement name{.text = options.Require("scan.history.table")};
  if (source.options.kafka.topic_filter) options.FailAt("topic-pattern", "a history needs the topics by name");
  try {
    SqlTokens tokens = TokensOf(name);
    source.table = scope.Resolve(TakeDottedName(tokens, "a table name"));
    tokens.ExpectEnd();
  } catch (const Error&) {
    options.FailAt("scan.history.table", "this takes the name of a table, as NAMESPACE.NAME");
  }
  source.history_stream = options.Take("scan.history.stream").value_or("");
}

void ReadStart(const Scope& scope, OptionReader& options, StreamSource& source) {
  KafkaOptions& kafka = source.options.kafka;
  const bool has_group = options.Take("properties.group.id").has_value();
  const auto reset = options.TakeChoice("properties.auto.offset.reset", {"earliest", "latest"});
  const std::string mode = options
                               .TakeChoice("scan.startup.mode", {"earliest-offset", "latest-offset", "group-offsets",
                                                                 "timestamp", "specific-offsets", "history"})
                               .value_or(has_group ? "group-offsets" : "earliest-offset");
  source.starts_late = mode != "earliest-offset" && mode != "history" && mode != "group-offsets";
  if (mode == "latest-offset" || (mode == "group-offsets" && reset == "latest")) {
    kafka.start.kind = TopicPoint::Kind::kLatest;
  }
  if (mode == "group-offsets") {
    kafka.start_group = options.Require("properties.group.id");
  } else if (mode == "timestamp") {
    kafka.start = {.kind = TopicPoint::Kind::kTime, .time_ms = RequireMillis(options, "scan.startup.timestamp-millis")};
  } else if (mode == "specific-offsets") {
    kafka.start_offsets = RequireOffsets(options, "scan.startup.specific-offsets");
  } else if (mode == "history") {
    ReadHistory(scope, options, source);
  }
}

void ReadEnd(OptionReader& options, StreamSource& source) {
  KafkaOptions& kafka = source.options.kafka;
  const auto mode =
      options.TakeChoice("scan.bounded.mode", {"unbounded", "latest-offset", "timestamp", "specific-offsets"});
  source.is_bounded = mode && mode != "unbounded";
  if (mode == "timestamp") kafka.end_time_ms = RequireMillis(options, "scan.bounded.timestamp-millis");
  if (mode == "specific-offsets") kafka.end_offsets = RequireOffsets(options, "scan.bounded.specific-offsets");
  if ((!kafka.start_offsets.empty() || !kafka.end_offsets.empty()) &&
      (source.options.sources.size() > 1 || kafka.topic_filter)) {
    options.FailAt("topic", "specific offsets are those of one topic");
  }
}

// The value of `name="value"` in a JAAS entry.
std::optional<std::string> JaasValue(const std::string& entry, const std::string& name) {
  std::smatch match;
  if (!std::regex_search(entry, match, std::regex(name + R"re(\s*=\s*(?:"([^"]*)"|'([^']*)'))re"))) return std::nullopt;
  return match[match[1].matched ? 1 : 2].str();
}

}  // namespace

KafkaSettings ReadKafkaProperties(OptionReader& options) {
  const std::string jaas_key = "properties.sasl.jaas.config";
  const std::optional<std::string> jaas = options.Take(jaas_key);
  KafkaSettings settings = options.TakeAll("properties.");
  if (!jaas) return settings;
  for (const std::string name : {"username", "password"}) {
    const std::optional<std::string> value = JaasValue(*jaas, name);
    if (!value) options.FailAt(jaas_key, "of JAAS, Calve reads only an entry with a username and a password");
    settings["sasl." + name] = *value;
  }
  return settings;
}

void ReadKafkaOptions(const Scope& scope, OptionReader& options, StreamSource& source) {
  ReadTopics(options, source);
  ReadStart(scope, options, source);
  ReadEnd(options, source);
  options.TakeDuration("scan.topic-partition-discovery.interval");  // New partitions are found within seconds.
  KafkaSettings& settings = source.options.kafka.settings = ReadKafkaProperties(options);
  const std::optional<std::string> group = options.Take("properties.group.id");
  if (group && source.options.kafka.start_group.empty()) settings["group.id"] = *group;
}

}  // namespace calve
