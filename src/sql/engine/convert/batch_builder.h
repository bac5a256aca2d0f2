#pragma once

#include <duckdb.hpp>
#include <memory>
#include <vector>

#include "data/arrow_schema.h"

namespace calve {

// Gathers DuckDB's chunks into Arrow batches of an Iceberg schema. For one thread at a time.
class BatchBuilder {
 public:
  BatchBuilder(duckdb::ClientContext& context, const Schema& schema);
  ~BatchBuilder();

  // Takes the chunk's columns from `first_column` on, cast where they are not of ToEngineType(). A value that its type
  // cannot hold, or a null in a required field, is a kInvalid error that names the column; the builder is then spent.
  void Append(duckdb::DataChunk& chunk, size_t first_column = 0);

  int64_t rows() const { return rows_; }

  // Whether it holds enough rows or bytes for one batch.
  bool is_full() const;

  // Hands over what it holds, and starts again.
  Batch Finish();

  class Column;

 private:
  duckdb::ClientContext* context_;
  std::shared_ptr<arrow::Schema> arrow_schema_;
  std::vector<std::unique_ptr<Column>> columns_;
  int64_t rows_ = 0;
};

}  // namespace calve
