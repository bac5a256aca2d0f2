#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "data/arrow_schema.h"

// The forms in which rows are shown to users and to their programs.
namespace calve {

enum class OutputForm : uint8_t { kTable, kJson, kCsv, kParquet, kArrow };

// Takes the output in large pieces. What it throws reaches the writer's caller.
using ByteSink = std::function<void(std::string_view)>;

// Streams rows to a sink in bounded memory. The output is complete only after Finish().
class RowWriter {
 public:
  virtual ~RowWriter() = default;
  virtual void Write(const Batch& batch) = 0;
  virtual void Finish() = 0;
};

// The batches must have the types of ToArrowSchema(schema).
std::unique_ptr<RowWriter> MakeRowWriter(OutputForm form, const Schema& schema, ByteSink sink);

}  // namespace calve
