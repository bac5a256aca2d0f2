#include "cli/ingest/change_flags.h"

#include <map>
#include <string>
#include <vector>

#include "stream/columns/column.h"

namespace calve {
namespace {

constexpr const char* kChangeGroup = "Keys and change events";

CLI::Option* AddListFlag(CLI::App& command, const std::string& name, const std::function<void(const std::string&)>& add,
                         const std::string& help) {
  const auto add_all = [=](const std::vector<std::string>& lists) {
    for (const std::string& list : lists) {
      std::vector<std::string> items = Split(list, ',');
      if (items.empty()) items.emplace_back();
      for (const std::string& item : items) {
        if (Trim(item).empty() || !IsUtf8(item)) Fail(ErrorKind::kUsage, "{} takes a list, not {}", name, Quote(list));
        add(std::string(Trim(item)));
      }
    }
  };
  return command.add_option_function<std::vector<std::string>>(name, add_all, help)
      ->allow_extra_args(false)
      ->group(kChangeGroup);
}

CLI::Option* AddWordFlag(CLI::App& command, const std::string& name, std::string& value, const std::string& help) {
  const auto set = [name, &value](const std::string& text) {
    if (Trim(text).empty() || !IsUtf8(text)) Fail(ErrorKind::kUsage, "{} cannot be {}", name, Quote(text));
    value = text;
  };
  return command.add_option_function<std::string>(name, set, help)->group(kChangeGroup);
}

}  // namespace

void AddKeyFlags(CLI::App& command, IngestOptions& options) {
  AddListFlag(
      command, "--key", [&](const std::string& name) { options.key.push_back(name); },
      "Upsert by these columns (default: the table's identifier fields, then the key of change events)")
      ->type_name("COLUMN,...");
  AddWordFlag(command, "--order-by", options.order_by,
              "Among changes to one key, the greatest wins: a column, or metadata such as source.lsn")
      ->type_name("COLUMN");
  AddListFlag(
      command, "--metadata", [&](const std::string& name) { options.format.metadata.push_back(name); },
      "Add as columns: key, headers, headers.NAME, timestamp, topic, partition, offset, op, or a field such as "
      "source.lsn")
      ->type_name("NAME,...");
  AddWordFlag(command, "--unavailable-value", options.format.unavailable_value,
              "Debezium's unavailable.value.placeholder, if it was changed")
      ->type_name("TEXT");
}

void AddEventValueFlags(CLI::App& command, FormatOptions& format) {
  const auto add_unit = [&](const std::string& text) {
    static const std::map<std::string, int64_t, std::less<>> kUnits = {
        {"s", 1'000'000'000}, {"ms", 1'000'000}, {"us", 1'000}, {"ns", 1}};
    const size_t equals = text.rfind('=');
    const bool names_column = equals != std::string::npos;
    const auto unit = kUnits.find(names_column ? text.substr(equals + 1) : text);
    if (unit == kUnits.end()) Fail(ErrorKind::kUsage, "--time-unit takes s, ms, us or ns, not {}", Quote(text));
    format.time_units[names_column ? MatchName(text.substr(0, equals)) : ""] = unit->second;
  };
  AddListFlag(command, "--time-unit", add_unit, "Of numbers in time and timestamp columns: s, ms, us or ns")
      ->type_name("[COLUMN=]UNIT,...");
  AddChoiceFlag(command, "--decimal-encoding", format.decimal_encoding,
                {{"base64", DecimalEncoding::kBase64}, {"text", DecimalEncoding::kText}},
                "Of Debezium's strings in decimal columns")
      ->group(kChangeGroup);
}

}  // namespace calve
