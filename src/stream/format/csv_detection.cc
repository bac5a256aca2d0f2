#include "stream/format/csv_detection.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <span>

#include "base/iso8601.h"
#include "base/text.h"
#include "stream/format/cells.h"
#include "stream/format/csv_rows.h"
#include "stream/format/encoding.h"

namespace calve {
namespace {

using SampleRows = std::span<const CsvRow>;

constexpr size_t kMostTitleRows = 20;

std::vector<CsvRow> RowsOf(std::string_view text, const CsvDialect& dialect, size_t most) {
  std::vector<CsvRow> rows;
  for (CsvRow row; !text.empty() && rows.size() < most; text.remove_prefix(row.bytes)) {
    SplitCsvRow(text, dialect, row);
    if (!row.is_empty()) rows.push_back(row);
  }
  return rows;
}

struct Shape {
  size_t width = 1;  // The commonest number of cells.
  double share = 0;  // Of the rows, those that have it.
};

Shape ShapeOf(SampleRows rows) {
  std::map<size_t, int> counts;
  for (const CsvRow& row : rows) counts[row.cells.size()] += row.fault == CsvFault::kNone ? 1 : 0;
  Shape shape;
  for (const auto& [width, count] : counts) {
    const double share = count / static_cast<double>(rows.size());
    if (width > 1 && share > 0 && share >= shape.share) shape = {.width = width, .share = share};
  }
  return shape;
}

// The comma comes last, since it is the likeliest to stand inside values.
char DetectDelimiter(std::string_view text, CsvDialect dialect) {
  char best = ',';
  std::pair<double, size_t> best_score;
  for (const char delimiter : {'\t', ';', '|', ','}) {
    dialect.delimiter = delimiter;
    const std::vector<CsvRow> rows = RowsOf(text, dialect, 200);
    const Shape shape = ShapeOf(rows);
    // One that splits a single row below the first stands inside a value.
    const auto is_split = [](const CsvRow& row) { return row.cells.size() > 1; };
    if (rows.size() > 2 && !is_split(rows[0]) && std::ranges::count_if(rows, is_split) == 1) continue;
    const std::pair score(shape.share, shape.width > 2 && delimiter == ',' ? shape.width / 2 : shape.width);
    if (shape.share == 0 || score <= best_score) continue;
    best = delimiter;
    best_score = score;
  }
  return best;
}

enum class CellClass : uint8_t { kEmpty, kWord, kDate, kOtherValue };

CellClass Classify(const CsvCell& cell) {
  if (Trim(cell.text).empty()) return CellClass::kEmpty;
  std::string scratch;
  const Scalar scalar = ReadCell(cell.text, {}, scratch);
  if (scalar.kind == DatumKind::kAmbiguousDate) return CellClass::kDate;
  if (scalar.kind != DatumKind::kString) return CellClass::kOtherValue;
  return ParseDateTime(scalar.text) ? CellClass::kDate : CellClass::kWord;
}

bool IsTyped(const CsvCell& cell) { return Classify(cell) > CellClass::kWord; }

size_t FilledCells(const CsvRow& row) {
  return std::ranges::count_if(row.cells, [](const CsvCell& cell) { return !Trim(cell.text).empty(); });
}

// Whether the first row has a word above a column of numbers, dates or booleans.
bool HasWordOverValues(SampleRows rows) {
  if (rows.size() < 2) return false;
  const SampleRows below = rows.subspan(1, std::min<size_t>(rows.size() - 1, 20));
  for (size_t column = 0; column < rows[0].cells.size(); ++column) {
    const CsvCell& top = rows[0].cells[column];
    const auto is_typed = [&](const CsvRow& row) { return column < row.cells.size() && IsTyped(row.cells[column]); };
    if (!Trim(top.text).empty() && !IsTyped(top) && 2 * std::ranges::count_if(below, is_typed) >= std::ssize(below)) {
      return true;
    }
  }
  return false;
}

// Whether the cell and the next are years in a row, or dates.
bool StartsPeriods(const CsvRow& row, size_t column) {
  if (column + 1 >= row.cells.size()) return false;
  const auto is_date = [&](size_t at) { return Classify(row.cells[at]) == CellClass::kDate; };
  const auto year = [&](size_t at) { return ParseInteger(Trim(row.cells[at].text)).value_or(0); };
  const auto is_year = [&](size_t at) { return year(at) >= 1900 && year(at) <= 2100; };
  return (is_date(column) && is_date(column + 1)) ||
         (is_year(column) && is_year(column + 1) && std::abs(year(column) - year(column + 1)) == 1);
}

// Whether the first row has periods above figures, as in "region,2025,2026".
bool HasPeriodsOverFigures(SampleRows rows) {
  if (rows.size() < 2) return false;
  const SampleRows below = rows.subspan(1, std::min<size_t>(rows.size() - 1, 20));
  for (size_t column = 0; column < rows[0].cells.size(); ++column) {
    const auto is_figure = [&](const CsvRow& row) {
      if (column >= row.cells.size() || Classify(row.cells[column]) != CellClass::kOtherValue) return false;
      const int64_t number = ParseInteger(Trim(row.cells[column].text)).value_or(0);
      return number < 1900 || number > 2100;
    };
    if (StartsPeriods(rows[0], column) && 2 * std::ranges::count_if(below, is_figure) > std::ssize(below)) return true;
  }
  return false;
}

bool StartsWithNames(SampleRows rows) {
  return std::ranges::none_of(rows[0].cells, IsTyped) || HasPeriodsOverFigures(rows);
}

// Whether the rows from `header` on make a table. In a file of one column, a value may hold the delimiter by chance.
bool IsTableFrom(SampleRows rows, size_t header) {
  const auto is_split = [](const CsvRow& row) { return row.cells.size() > 1; };
  const SampleRows below = rows.subspan(header + 1);
  return is_split(rows[0]) || (!below.empty() && 2 * std::ranges::count_if(below, is_split) >= std::ssize(below));
}

// The header is the fullest row of words near the top, if all above it are lone cells, or if they are far emptier and
// it plainly is one.
size_t CountTitleRows(SampleRows rows) {
  const size_t width = ShapeOf(rows).width;
  size_t header = 0;
  size_t fullest = 0;
  bool all_lone = true;
  for (size_t i = 0; width > 1 && i < std::min(rows.size(), kMostTitleRows); ++i) {
    const CsvRow& row = rows[i];
    const size_t filled = FilledCells(row);
    const bool is_words = filled > fullest && filled > 1 && StartsWithNames(rows.subspan(i)) && IsTableFrom(rows, i);
    if (is_words && (all_lone || (filled > fullest + 1 && HasWordOverValues(rows.subspan(i))))) header = i;
    fullest = std::max(fullest, filled);
    all_lone = all_lone && filled == 1 && !Trim(row.cells[0].text).empty();
  }
  return header;
}

std::vector<std::string> NamesFrom(const CsvRow& header, const InputFormat& format) {
  std::vector<std::string> names;
  std::set<std::string> taken;
  std::string unquoted;
  std::string recoded;
  const Encoding encoding = format.encoding == Encoding::kUtf8 ? Encoding::kAuto : format.encoding;
  for (const CsvCell& cell : header.cells) {
    const std::string_view value = cell.Value(format.dialect.quote.value_or('"'), unquoted);
    const std::string given(Trim(ToUtf8(value, encoding, recoded).value_or("")));
    const std::string stem = given.empty() ? Format("column{}", names.size() + 1) : given;
    std::string name = stem;
    if (taken.contains(FoldName(name))) name = Format("{}_{}", stem, names.size() + 1);
    while (!taken.insert(FoldName(name)).second) name += '_';
    names.push_back(std::move(name));
  }
  return names;
}

std::vector<std::string> NamesByPosition(size_t width, const FormatOptions& options) {
  const auto given = std::ranges::find(options.positional_names, width, &std::vector<std::string>::size);
  if (given != options.positional_names.end()) return *given;
  std::vector<std::string> names;
  while (names.size() < width) names.push_back(Format("column{}", names.size() + 1));
  return names;
}

// The styles that some cells have shown.
struct StyleEvidence {
  std::set<DecimalMark> marks;
  std::set<DateOrder> orders;
  std::string_view doubtful;  // A number such as 1.234.

  void Add(CellStyle shown) {
    if (shown.decimal != DecimalMark::kUnknown) marks.insert(shown.decimal);
    if (shown.dates != DateOrder::kUnknown) orders.insert(shown.dates);
  }

  // Settles what `style` leaves open.
  void Complete(CellStyle& style) const {
    if (style.decimal == DecimalMark::kUnknown && !marks.empty()) {
      style.decimal = marks.size() == 1 ? *marks.begin() : DecimalMark::kMixed;
    }
    if (style.dates == DateOrder::kUnknown && orders.size() == 1) style.dates = *orders.begin();
  }
};

bool HasDoubtfulPoint(std::string_view cell) {
  std::string scratch;
  return cell.contains('.') &&
         ReadCell(cell, {.decimal = DecimalMark::kMixed}, scratch).kind == DatumKind::kAmbiguousNumber;
}

// For a column with numbers such as 1.234 and no evidence of its own. Files with semicolons mostly have decimal commas,
// and files with commas mostly have not, so where that speaks against the finding, the user must say.
void WeighDoubtfulPoint(size_t column, std::string_view cell, InputFormat& format) {
  DecimalMark& mark = format.styles[column].decimal;
  const char delimiter = format.dialect.delimiter;
  if ((delimiter == ';' && mark == DecimalMark::kUnknown) || (delimiter == ',' && mark == DecimalMark::kComma)) {
    mark = DecimalMark::kMixed;
  } else if (delimiter != ',' && mark == DecimalMark::kUnknown) {
    format.remarks.push_back(Format("reading {} in column {} as a fraction; with --decimal comma it has thousands",
                                    Quote(cell), Quote(format.names[column])));
  }
}

// The user's word comes first, then the column's own cells, then the file's.
void DetectStyles(SampleRows rows, CellStyle given, InputFormat& format) {
  const size_t width = format.names.size();
  std::vector<StyleEvidence> columns(width);
  StyleEvidence file;
  for (const CsvRow& row : rows) {
    for (size_t column = 0; column < std::min(width, row.cells.size()); ++column) {
      const std::string_view cell = row.cells[column].text;
      const CellStyle shown = StyleShownBy(cell);
      columns[column].Add(shown);
      file.Add(shown);
      if (columns[column].marks.empty() && HasDoubtfulPoint(cell)) columns[column].doubtful = cell;
    }
  }
  format.styles.assign(width, given);
  for (size_t column = 0; column < width; ++column) {
    const StyleEvidence& own = columns[column];
    own.Complete(format.styles[column]);
    const bool is_open = format.styles[column].decimal == DecimalMark::kUnknown;
    file.Complete(format.styles[column]);
    if (is_open && !own.doubtful.empty()) WeighDoubtfulPoint(column, own.doubtful, format);
  }
  if (given.decimal == DecimalMark::kUnknown && file.marks.contains(DecimalMark::kComma)) {
    format.remarks.emplace_back("reading commas in numbers as decimal marks; --schema can keep a column as STRING");
  }
}

// Takes the lines that the user wants skipped, and Excel's "sep=;", off the front.
std::optional<char> SkipLeadingLines(std::string_view& text, int64_t count) {
  CsvRow line;
  for (; count > 0 && !text.empty(); --count, text.remove_prefix(line.bytes)) SplitCsvRow(text, {.quote = {}}, line);
  SplitCsvRow(text, {.quote = {}}, line);
  const std::string_view hint = line.text.substr(line.text.starts_with('"') ? 1 : 0);
  if (hint.size() < 5 || hint.size() > 6 || ToLower(hint.substr(0, 4)) != "sep=") return std::nullopt;
  text.remove_prefix(line.bytes);
  return hint[4];
}

}  // namespace

bool DetectCsv(std::string_view sample, const FormatOptions& options, InputFormat& format) {
  std::string_view text = sample;
  const std::optional<char> announced = SkipLeadingLines(text, options.skip_lines.value_or(0));
  format.framing = Framing::kCsv;
  format.null_text = options.null_text;
  format.short_rows = options.short_rows;
  format.dialect.quote = options.quote;
  const std::optional<char> known = options.delimiter ? options.delimiter : announced;
  format.dialect.delimiter = known ? *known : DetectDelimiter(text, format.dialect);

  const std::vector<CsvRow> all = RowsOf(text, format.dialect, sample.size());
  const size_t titles = options.skip_lines || options.header == false ? 0 : CountTitleRows(all);
  SampleRows rows = SampleRows(all).subspan(titles);
  if (rows.empty()) {
    format.preamble_bytes += std::ssize(sample);
    return false;
  }
  if (titles > 0) {
    format.remarks.push_back(Format("skipping {} above the header, from {}; --skip-lines 0 keeps them",
                                    Plural(static_cast<int64_t>(titles), "title row"), Quote(all[0].text)));
  }
  const Shape shape = ShapeOf(rows);
  const CsvRow& first = rows[0];
  const bool has_header =
      first.fault == CsvFault::kNone && options.header.value_or(StartsWithNames(rows) || HasWordOverValues(rows));
  format.preamble_bytes += first.text.data() - sample.data();
  if (has_header) {
    format.preamble_bytes += static_cast<int64_t>(first.bytes);
    format.header = first.text;
    format.names = NamesFrom(first, format);
    rows = rows.subspan(1);
    if (!options.header && std::ranges::any_of(first.cells, IsTyped)) {
      format.remarks.push_back(Format("taking {} for the header; --header no makes it a row", Quote(first.text)));
    }
  } else {
    format.names = NamesByPosition(first.cells.size(), options);
    if (!options.header) format.remarks.emplace_back("the first row looks like data; --header yes makes it the header");
  }
  DetectStyles(rows, options.style, format);
  return announced || shape.share > 0.8;
}

}  // namespace calve
