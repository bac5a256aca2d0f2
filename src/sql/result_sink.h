#pragma once

#include <functional>
#include <string>
#include <utility>

#include "data/arrow_schema.h"

namespace calve {

// Takes what one statement gives, on the thread that runs it: rows (Begin, any number of Rows, End), or only a remark.
class ResultSink {
 public:
  virtual ~ResultSink() = default;
  virtual void Begin(const Schema& schema) = 0;
  virtual void Rows(const Batch& batch) = 0;  // With the types of ToArrowSchema(schema).
  virtual void End() = 0;

  // For people, as in "3 rows deleted".
  virtual void Remark(const std::string& text) = 0;
};

// For a query of our own making: passes its rows on, and drops all else.
class RowsOnlySink final : public ResultSink {
 public:
  explicit RowsOnlySink(std::function<void(const Batch&)> consume) : consume_(std::move(consume)) {}

  void Begin(const Schema& /*schema*/) override {}
  void Rows(const Batch& batch) override { consume_(batch); }
  void End() override {}
  void Remark(const std::string& /*text*/) override {}

 private:
  std::function<void(const Batch&)> consume_;
};

}  // namespace calve
