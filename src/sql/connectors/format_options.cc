#include <map>
#include <memory>
#include <string_view>

#include "sql/connectors/connector_options.h"

namespace calve {
namespace {

void ReadCsvOptions(OptionReader& options, const std::string& prefix, bool is_kafka, StreamSource& source) {
  FormatOptions& format = source.options.format;
  format.delimiter = options.TakeCharacter(prefix + "field-delimiter").value_or(',');
  format.quote = options.TakeCharacter(prefix + "quote-character").value_or('"');
  if (options.TakeFlag(prefix + "disable-quote-character").value_or(false)) format.quote.reset();
  format.null_text = options.Take(prefix + "null-literal");
  format.style.decimal = DecimalMark::kPoint;
  std::vector<std::string>& names = format.positional_names.emplace_back();
  for (const Field& field : source.input.fields) names.push_back(field.name);
  if (!is_kafka) {
    format.header = options.TakeFlag(prefix + "header").value_or(false);
    format.skip_lines = 0;
    return;
  }
  format.kind = FormatKind::kJson;
  format.message_csv =
      std::make_shared<InputFormat>(InputFormat{.framing = Framing::kCsv,
                                                .dialect = {.delimiter = *format.delimiter, .quote = format.quote},
                                                .names = names,
                                                .styles = std::vector(names.size(), format.style),
                                                .null_text = format.null_text});
}

void ReadRegistryOptions(OptionReader& options, const std::string& prefix, HttpOptions& registry) {
  const std::optional<std::string> older_spelling = options.Take(prefix + "schema-registry.url");
  registry.base_url = older_spelling ? *older_spelling : options.Require(prefix + "url");
  options.TakeChoice(prefix + "basic-auth.credentials-source", {"USER_INFO"});
  registry.basic_auth = options.Take(prefix + "basic-auth.user-info").value_or("");
  registry.ca_file = options.Take(prefix + "ssl.ca.location").value_or("");
}

FormatKind KindOfFlinkFormat(std::string_view name) {
  if (name.starts_with("debezium")) return FormatKind::kDebezium;
  static const std::map<std::string_view, FormatKind> kKinds = {
      {"canal-json", FormatKind::kCanal}, {"maxwell-json", FormatKind::kMaxwell},
      {"csv", FormatKind::kCsv},          {"parquet", FormatKind::kParquet},
      {"orc", FormatKind::kOrc},          {"avro", FormatKind::kAvro}};
  return kKinds.contains(name) ? kKinds.at(name) : FormatKind::kJson;
}

}  // namespace

std::string ReadFormatOptions(OptionReader& options, bool is_kafka, StreamSource& source) {
  const std::string side = is_kafka && !options.Take("format") && options.Take("value.format") ? "value." : "";
  const std::string key = side + "format";
  options.Require(key);
  const std::string name =
      (is_kafka ? options.TakeChoice(key, {"json", "csv", "avro-confluent", "debezium-json", "debezium-avro-confluent",
                                           "canal-json", "maxwell-json"})
                : options.TakeChoice(
                      key, {"json", "csv", "parquet", "orc", "avro", "debezium-json", "canal-json", "maxwell-json"}))
          .value_or("");
  const std::string prefix = side + name + ".";
  source.options.format.kind = KindOfFlinkFormat(name);
  if (IsEnvelope(source.options.format.kind)) source.changelog = Changelog::kWithRows;
  if (name == "csv") ReadCsvOptions(options, prefix, is_kafka, source);
  if (name.ends_with("confluent")) ReadRegistryOptions(options, prefix, source.registry);
  if (options.TakeFlag(prefix + "ignore-parse-errors").value_or(false)) source.options.on_error = OnError::kDeadLetter;

  // Either way is read.
  if (name.ends_with("json")) options.TakeChoice(prefix + "timestamp-format.standard", {"SQL", "ISO-8601"});
  if (name == "debezium-json") options.TakeFlag(prefix + "schema-include");
  if (name == "json") options.TakeChoice(prefix + "fail-on-missing-field", {"false"});
  return name;
}

}  // namespace calve
