#include "stream/format/detection.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/error.h"
#include "stream/format/csv_detection.h"
#include "stream/format/encoding.h"
#include "stream/format/framing.h"
#include "table/folder_names.h"

namespace calve {
namespace {

Framing DetectJsonFraming(std::string_view sample, char newline) {
  const std::string_view text = Trim(sample);
  const size_t line_end = std::min(text.find(newline), text.size());
  const std::string_view second_line = Trim(text.substr(line_end));
  if (text.starts_with('[')) return Framing::kJsonDocuments;
  if (!text.starts_with('{')) return Framing::kJsonLines;
  const JsonSpan first = FindJsonDocument(text.substr(0, line_end));
  if (first.is_whole) {
    const std::string_view rest = Trim(text.substr(first.end, line_end - first.end));
    const bool more_follow = text[first.end - 1] == '}' && (rest.starts_with('{') || rest.starts_with(','));
    return more_follow ? Framing::kJsonDocuments : Framing::kJsonLines;
  }
  // The first line is left open: it is either malformed, or the start of a record that spans lines.
  const JsonSpan spanning = FindJsonDocument(text);
  if (spanning.is_whole && text[spanning.end - 1] == '}' && Trim(text.substr(0, line_end)).ends_with('[')) {
    return Framing::kJsonDocuments;
  }
  return second_line.empty() || second_line.starts_with('{') ? Framing::kJsonLines : Framing::kJsonDocuments;
}

bool LooksLikeJson(std::string_view sample) {
  const std::string_view text = Trim(sample);
  if (text.starts_with('[')) return text.size() == 1 || std::string_view("{[]").contains(Trim(text.substr(1)).front());
  return text.starts_with('{') || text.contains("\n{\"");
}

}  // namespace

FormatKind FormatByName(std::string_view name) {
  static const std::map<std::string, FormatKind, std::less<>> kEndings = {
      {"json", FormatKind::kJson}, {"jsonl", FormatKind::kJson},      {"ndjson", FormatKind::kJson},
      {"csv", FormatKind::kCsv},   {"tsv", FormatKind::kCsv},         {"psv", FormatKind::kCsv},
      {"orc", FormatKind::kOrc},   {"parquet", FormatKind::kParquet}, {"avro", FormatKind::kAvro}};
  const std::vector<std::string> parts = Split(ToLower(name.substr(name.rfind('/') + 1)), '.');
  for (const std::string& part : parts | std::views::drop(1) | std::views::reverse) {
    if (const auto found = kEndings.find(part.substr(0, part.find('-'))); found != kEndings.end()) return found->second;
  }
  return FormatKind::kAuto;
}

FormatKind FormatByMagic(std::string_view head) {
  // Text may start with these letters too, but does not go on with control characters.
  const bool is_binary = std::ranges::any_of(head, [](unsigned char c) { return c < '\t' || (c > '\r' && c < ' '); });
  if (head.starts_with("PAR1") && is_binary) return FormatKind::kParquet;
  if (head.starts_with("ORC") && is_binary) return FormatKind::kOrc;
  return head.starts_with("Obj\x01") ? FormatKind::kAvro : FormatKind::kAuto;
}

InputFormat DetectTextFormat(std::string_view sample, bool is_all, bool was_utf16, std::string_view name,
                             const FormatOptions& options) {
  InputFormat format;
  const bool has_mark = sample.starts_with(kByteOrderMark);
  format.preamble_bytes = has_mark ? std::ssize(kByteOrderMark) : 0;
  sample.remove_prefix(format.preamble_bytes);
  if (options.encoding == Encoding::kWindows1252) format.encoding = Encoding::kWindows1252;
  if (!sample.contains('\n') && Trim(sample).contains('\r')) format.newline = '\r';
  if (options.kind == FormatKind::kText) {
    format.framing = Framing::kTextLines;
    return format;
  }

  const FormatKind kind = options.kind != FormatKind::kAuto ? options.kind : FormatByName(name);
  // A name is believed unless the very first line is no text.
  const size_t judged = kind == FormatKind::kAuto ? 512 : sample.find_first_of("\r\n");
  if (options.kind == FormatKind::kAuto && kind != FormatKind::kJson && sample.substr(0, judged).contains('\0') &&
      !LooksLikeJson(sample)) {
    Fail(ErrorKind::kInvalid, "{} is in no format that Calve knows. --format binary loads each file as one row", name);
  }
  if (kind == FormatKind::kCsv || (kind == FormatKind::kAuto && !LooksLikeJson(sample))) {
    InputFormat csv = format;
    const std::string_view lines = is_all ? sample : sample.substr(0, sample.find_last_of("\r\n") + 1);
    if (lines.empty() && !is_all && kind == FormatKind::kCsv) {
      Fail(ErrorKind::kInvalid, "{} has no line ending in its first {}, the limit for a header", name,
           FormatByteSize(std::ssize(sample)));
    }
    if (options.encoding == Encoding::kAuto && !has_mark && !was_utf16) csv.encoding = GuessEncoding(lines);
    const bool is_table = DetectCsv(lines, options, csv);
    if (options.encoding == Encoding::kAuto && csv.encoding == Encoding::kWindows1252) {
      csv.remarks.emplace_back("it is not UTF-8, and is read as Windows-1252; --encoding names another");
    }
    if (is_table || kind == FormatKind::kCsv || options.delimiter) return csv;
  }
  format.framing = DetectJsonFraming(sample, format.newline);
  return format;
}

void AddFolderColumns(std::string_view location, InputFormat& format) {
  const std::vector<std::string> parts = Split(location, '/');
  for (const std::string& part : parts | std::views::reverse | std::views::drop(1)) {
    const size_t equals = part.find('=');
    if (equals == 0 || equals == std::string::npos) return;
    std::string key = DecodePercents(std::string_view(part).substr(0, equals));
    std::optional<std::string> value = DecodePercents(std::string_view(part).substr(equals + 1));
    if (!IsUtf8(key) || !IsUtf8(*value)) Fail(ErrorKind::kInvalid, "the folder {} is not named in UTF-8", Quote(part));
    if (value->empty() || value == kNullFolderValue) value.reset();
    format.constants.emplace(format.constants.begin(), std::move(key), std::move(value));
  }
}

}  // namespace calve
