#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace calve {

class PayloadDecoder;
struct InputFormat;
struct KeptMessage;

// Those from kBinary on are not text.
enum class FormatKind : uint8_t {
  kAuto,
  kJson,
  kDebezium,
  kCanal,
  kMaxwell,
  kCsv,
  kText,
  kBinary,
  kParquet,
  kOrc,
  kAvro
};

inline bool IsEnvelope(FormatKind kind) { return kind >= FormatKind::kDebezium && kind <= FormatKind::kMaxwell; }

// How Debezium spells a decimal in a string.
enum class DecimalEncoding : uint8_t { kUnknown, kBase64, kText };

// As a setting, kAuto detects the encoding. As a finding, it means UTF-8, or Windows-1252 for a record that is not.
enum class Encoding : uint8_t { kAuto, kUtf8, kUtf16Le, kUtf16Be, kWindows1252 };

// For dates such as 03/04/2026.
enum class DateOrder : uint8_t { kUnknown, kDayFirst, kMonthFirst };

// Which of 1.234 and 1,234 is a fraction. With kMixed neither is known; with kUnknown the first is taken to be.
enum class DecimalMark : uint8_t { kUnknown, kPoint, kComma, kMixed };

// How a column of CSV spells its values.
struct CellStyle {
  DecimalMark decimal = DecimalMark::kUnknown;
  DateOrder dates = DateOrder::kUnknown;
};

// True in a row that a change takes away. In any other it is false or null.
inline constexpr std::string_view kRemovalColumn = "_calve_removes";

// Asks that change events and tombstones be given as rows with kRemovalColumn: of an update, the old row and the new.
struct RowImages {
  std::vector<std::string> key;  // What a message's key holds, where a delete has nothing else.
  bool needs_old_rows = false;   // Without its whole old row, an update or delete is bad. Otherwise the key will do.
};

// What the user has said about the input. The rest is detected, for each file by itself.
struct FormatOptions {
  FormatKind kind = FormatKind::kAuto;
  Encoding encoding = Encoding::kAuto;
  std::optional<char> delimiter;
  std::optional<char> quote = '"';
  std::optional<bool> header;
  std::optional<int64_t> skip_lines;
  std::optional<std::string> null_text;
  CellStyle style;
  bool short_rows = false;  // Cells missing at the end of a row are null.
  bool folder_columns = true;

  // Lists of names for the columns of a file with no header. The first of the right length serves.
  std::vector<std::vector<std::string>> positional_names;

  std::vector<std::string> metadata;  // As --metadata names it.

  // For change events with no schema. Units are in nanoseconds, by the MatchName() of a column or "" for all.
  std::map<std::string, int64_t, std::less<>> time_units;
  DecimalEncoding decimal_encoding = DecimalEncoding::kUnknown;
  std::string unavailable_value;  // Debezium's placeholder, if it is not the usual one.

  std::shared_ptr<PayloadDecoder> payloads;        // For messages in a binary format.
  std::shared_ptr<const InputFormat> message_csv;  // For messages that are each a row of CSV. `kind` is then kJson.
  std::optional<RowImages> images;
};

// The column of --format text.
inline constexpr std::string_view kLineColumn = "line";

enum class Framing : uint8_t { kJsonLines, kJsonDocuments, kCsv, kTextLines, kRows, kMessages };

struct CsvDialect {
  char delimiter = ',';
  std::optional<char> quote = '"';
};

// How the records of one input are written.
struct InputFormat {
  Framing framing = Framing::kJsonLines;
  Encoding encoding = Encoding::kUtf8;  // UTF-16 has been turned into UTF-8 by now.
  char newline = '\n';                  // CSV takes any.
  int64_t preamble_bytes = 0;           // A byte-order mark, titles and the header.

  CsvDialect dialect;
  std::vector<std::string> names;
  std::vector<CellStyle> styles;
  std::string header;  // As it stands, to know it again where files were joined.
  std::optional<std::string> null_text;
  bool short_rows = false;

  // From folders such as year=2026, for each record that has no such column itself.
  std::vector<std::pair<std::string, std::optional<std::string>>> constants;

  // What was detected that the user may not expect.
  std::vector<std::string> remarks;

  // Of a dead letter: the --format that it was read under, and the rest of its message.
  std::optional<FormatKind> kind;
  std::shared_ptr<const KeptMessage> message;
};

}  // namespace calve
