#include "cli/print.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "data/output/text_table.h"

namespace calve {
namespace {

std::string JsonText(const ResultRow& value) { return value.dump(-1, ' ', false, ResultRow::error_handler_t::replace); }

}  // namespace

void Print(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(STDOUT_FILENO, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno == EPIPE) {
      throw OutputClosed();
    } else if (errno == EAGAIN) {
      pollfd output{.fd = STDOUT_FILENO, .events = POLLOUT};
      poll(&output, 1, -1);
    } else if (errno != EINTR) {
      FailWithErrno(errno, "write to", "standard output");
    }
  }
}

std::unique_ptr<RowWriter> PrintBatches(OutputForm form, const Schema& schema) {
  if ((form == OutputForm::kParquet || form == OutputForm::kArrow) && isatty(STDOUT_FILENO) != 0) {
    Fail(ErrorKind::kUsage, "this output is binary and is not for a terminal. Redirect it to a file or a pipe");
  }
  return MakeRowWriter(form, schema, Print);
}

std::string CellText(const ResultRow& cell) {
  if (cell.is_null()) return "";
  if (cell.is_string()) return cell.get<std::string>();
  if (!cell.is_array()) return JsonText(cell);
  std::vector<std::string> items;
  for (const ResultRow& item : cell) items.push_back(CellText(item));
  return Join(items, ", ");
}

void PrintRows(OutputForm form, const std::vector<std::string>& columns, const std::vector<ResultRow>& rows) {
  if (form == OutputForm::kJson) {
    for (const ResultRow& row : rows) Print(JsonText(row) + '\n');
    return;
  }
  std::vector<TextTable::Column> headings;
  headings.reserve(columns.size());
  for (const std::string& column : columns) {
    const auto is_number = [&](const ResultRow& row) { return row.contains(column) && row[column].is_number(); };
    headings.push_back({.title = column, .align_right = std::ranges::any_of(rows, is_number)});
  }
  TextTable table(std::move(headings), Print);
  for (const ResultRow& row : rows) {
    std::vector<std::string> cells;
    cells.reserve(columns.size());
    for (const std::string& column : columns) cells.push_back(row.contains(column) ? CellText(row[column]) : "");
    table.AddRow(std::move(cells));
  }
  table.Finish();
}

}  // namespace calve
