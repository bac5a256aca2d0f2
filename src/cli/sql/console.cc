#include "cli/sql/console.h"

#include <utility>

#include "base/log.h"
#include "cli/print.h"
#include "data/output/text_table.h"

namespace calve {

Console::Console(SqlSession& session, OutputForm form, bool logs_json)
    : session_(session), form_(form), logs_json_(logs_json) {}

std::optional<ErrorKind> Console::Run(const Statement& statement) {
  try {
    session_.Execute(statement, *this);
    return std::nullopt;
  } catch (const Error& error) {
    writer_.reset();
    if (output_closed_) throw OutputClosed();
    std::vector<std::string> lines = Split(error.what(), '\n');
    for (std::string& line : lines) line = Printable(line);
    Log(LogLevel::kError, logs_json_ ? error.what() : Join(lines, "\n"));
    return error.kind();
  }
}

void Console::Begin(const Schema& schema) {
  const bool is_later = std::exchange(has_printed_, true);
  if (is_later && (form_ == OutputForm::kParquet || form_ == OutputForm::kArrow)) {
    Fail(ErrorKind::kUsage, "this output holds one result, and an earlier statement gave it. Use COPY for more");
  }
  if (is_later && form_ == OutputForm::kTable) Print("\n");
  writer_ = PrintBatches(form_, schema);
}

void Console::Rows(const Batch& batch) try { writer_->Write(batch); } catch (const OutputClosed&) {
  output_closed_ = true;  // The engine may turn it into an error of its own.
  throw;
}

void Console::End() { std::exchange(writer_, nullptr)->Finish(); }

void Console::Remark(const std::string& text) { Log(LogLevel::kNotice, Printable(text)); }

}  // namespace calve
