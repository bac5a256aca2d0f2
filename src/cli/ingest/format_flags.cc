#include "cli/ingest/format_flags.h"

#include <map>

namespace calve {
namespace {

constexpr const char* kCsvGroup = "CSV (detected unless given)";

void AddCharacterFlag(CLI::App& command, const std::string& name, std::optional<char>& value,
                      const std::map<std::string, std::optional<char>>& words, const std::string& help) {
  const auto set = [=, &value](const std::string& text) {
    if (const auto word = words.find(text); word != words.end()) {
      value = word->second;
    } else if (text.size() == 1 && text[0] > 0 && text[0] != '\n' && text[0] != '\r') {
      value = text[0];
    } else {
      Fail(ErrorKind::kUsage, "{} takes one ASCII character, not {}", name, Quote(text));
    }
  };
  command.add_option_function<std::string>(name, set, help)->type_name("CHAR")->group(kCsvGroup);
}

}  // namespace

void AddFormatFlags(CLI::App& command, FormatOptions& format) {
  using enum FormatKind;
  AddChoiceFlag(command, "--format", format.kind,
                {{"auto", kAuto},
                 {"json", kJson},
                 {"debezium", kDebezium},
                 {"canal", kCanal},
                 {"maxwell", kMaxwell},
                 {"csv", kCsv},
                 {"tsv", kCsv},
                 {"text", kText},
                 {"binary", kBinary},
                 {"parquet", kParquet},
                 {"orc", kOrc},
                 {"avro", kAvro}},
                "auto (the default, for each file by itself), json, csv, text, binary, parquet, orc, avro, "
                "debezium, canal or maxwell")
      ->type_name("FORMAT");
  AddChoiceFlag(command, "--encoding", format.encoding,
                {{"auto", Encoding::kAuto},
                 {"utf-8", Encoding::kUtf8},
                 {"utf-16", Encoding::kUtf16Le},
                 {"utf-16le", Encoding::kUtf16Le},
                 {"utf-16be", Encoding::kUtf16Be},
                 {"windows-1252", Encoding::kWindows1252},
                 {"latin-1", Encoding::kWindows1252}},
                "auto (the default), utf-8, utf-16le, utf-16be or windows-1252")
      ->type_name("NAME");
}

void AddCellFlags(CLI::App& command, FormatOptions& format) {
  AddCharacterFlag(command, "--delimiter", format.delimiter, {{"tab", '\t'}, {"\\t", '\t'}},
                   "What stands between cells, or tab");
  AddCharacterFlag(command, "--quote", format.quote, {{"none", std::nullopt}},
                   "What stands around cells, or none (default: \")");
  AddChoiceFlag(command, "--decimal", format.style.decimal,
                {{"point", DecimalMark::kPoint},
                 {"comma", DecimalMark::kComma},
                 {".", DecimalMark::kPoint},
                 {",", DecimalMark::kComma}},
                "The decimal mark; the other separates thousands")
      ->type_name("point|comma")
      ->group(kCsvGroup);
  AddChoiceFlag(command, "--date-order", format.style.dates,
                {{"dmy", DateOrder::kDayFirst}, {"mdy", DateOrder::kMonthFirst}}, "For dates such as 03/04/2026")
      ->group(kCsvGroup);
  command
      .add_option_function<std::string>(
          "--null", [&](const std::string& text) { format.null_text = text; },
          "A cell that stands for null, beside the empty one")
      ->type_name("TEXT")
      ->group(kCsvGroup);
  command.add_flag("--short-rows", format.short_rows, "Take cells missing at the end of a row for nulls")
      ->group(kCsvGroup);
}

void AddLayoutFlags(CLI::App& command, FormatOptions& format) {
  AddChoiceFlag(command, "--header", format.header, {{"auto", std::nullopt}, {"yes", true}, {"no", false}},
                "Whether the first row names the columns")
      ->group(kCsvGroup);
  AddNumberFlag(
      command, "--skip-lines", 0, 100'000, [&](int64_t lines) { format.skip_lines = lines; },
      "Lines above the header or first row")
      ->group(kCsvGroup);
  command.add_flag_callback(
      "--no-folder-columns", [&] { format.folder_columns = false; },
      "Do not make columns of folders such as year=2026");
}

}  // namespace calve
