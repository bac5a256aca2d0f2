#pragma once

#include <memory>
#include <optional>

#include "base/error.h"
#include "data/output/row_writer.h"
#include "sql/session.h"

namespace calve {

// Runs statements, with their rows to standard output, and their remarks and errors to standard error.
class Console final : private ResultSink {
 public:
  Console(SqlSession& session, OutputForm form, bool logs_json);

  // The kind of the error, if it failed.
  std::optional<ErrorKind> Run(const Statement& statement);

 private:
  void Begin(const Schema& schema) override;
  void Rows(const Batch& batch) override;
  void End() override;
  void Remark(const std::string& text) override;

  SqlSession& session_;
  OutputForm form_;
  bool logs_json_;
  bool has_printed_ = false;
  bool output_closed_ = false;
  std::unique_ptr<RowWriter> writer_;
};

}  // namespace calve
