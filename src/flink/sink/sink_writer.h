#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "stream/keyed/keyed_writer.h"
#include "table/table.h"

struct ArrowArray;

namespace calve {

// One subtask's writer. It keeps the schema and partitioning that the table had when it was made, and never calls the
// catalog. For one thread at a time. When destroyed, it deletes what Finish() has not handed over.
class SinkWriter {
 public:
  struct Options {
    std::vector<std::string> columns;  // Those that the rows have. The table's others take their defaults.
    std::vector<std::string> key;      // Empty: rows are appended.
    int64_t memory_bytes = 0;
  };

  // A column or key that does not suit the table is a kUsage error.
  SinkWriter(Table table, const Options& options);

  // The table's fields for Options::columns, in their order.
  const Schema& input() const { return input_; }

  // Copies a struct array in the Arrow form of input(), whose memory stays the caller's. `deletes` has a byte for each
  // row, which is 1 if the row only names a key to delete; or is empty if there is no such row.
  void Write(ArrowArray& rows, std::span<const uint8_t> deletes);

  // Closes the files, and returns an encoded WriterResult. Nothing if no row has come since the last call.
  std::optional<std::string> Finish();

 private:
  Batch Import(ArrowArray& rows) const;
  void WriteChanges(const Batch& rows, std::span<const uint8_t> deletes);

  Table table_;
  std::shared_ptr<const WriteTarget> target_;
  Schema input_;
  std::shared_ptr<arrow::Schema> input_form_;
  std::shared_ptr<arrow::Schema> table_form_;
  std::vector<FieldId> key_;
  std::optional<WriterPool> appended_;  // One of these two.
  std::optional<KeyedWriter> keyed_;
};

}  // namespace calve
