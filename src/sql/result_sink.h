#pragma once

#include <string>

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

}  // namespace calve
