#include "cli/kafka_flags.h"

namespace calve {

void AddKafkaSettingsFlag(CLI::App& command, KafkaSettings& settings) {
  const auto set = [&](const std::vector<std::string>& pairs) { settings = ParseKafkaSettings(pairs); };
  command
      .add_option_function<std::vector<std::string>>("--kafka", set,
                                                     "A librdkafka setting, such as security.protocol=SASL_SSL")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void AddKafkaFlags(CLI::App& command, KafkaOptions& options) {
  AddKafkaSettingsFlag(command, options.settings);
  const auto set_start = [&](const std::string& text) {
    const std::optional<TopicPoint> start = ParseTopicPoint(text);
    if (!start) {
      Fail(ErrorKind::kUsage, "--start takes earliest, latest or a time such as 2026-01-31T12:00:00Z, not {}",
           Quote(text));
    }
    options.start = *start;
  };
  command
      .add_option_function<std::string>("--start", set_start,
                                        "Where the first run starts in a topic (default: earliest)")
      ->type_name("earliest|latest|TIME");
}

}  // namespace calve
