#pragma once

#include <duckdb.hpp>
#include <memory>
#include <vector>

#include "data/arrow_schema.h"

namespace arrow {
class RecordBatchBuilder;
}

namespace calve {

// Gathers DuckDB's chunks into Arrow batches of an Iceberg schema. For one thread at a time.
class BatchBuilder {
 public:
  BatchBuilder(duckdb::ClientContext& context, Schema schema);
  ~BatchBuilder();

  // Takes the chunk's columns, cast where they are not of ToEngineType(). A value that its type cannot hold is a
  // kInvalid error that names the column, and spends the builder. Nulls are not checked.
  void Append(duckdb::DataChunk& chunk);

  int64_t rows() const { return rows_; }

  // Whether it holds enough rows or bytes for one batch.
  bool is_full() const;

  // Hands over what it holds, and starts again.
  Batch Finish();

 private:
  duckdb::ClientContext* context_;
  Schema schema_;
  duckdb::vector<duckdb::LogicalType> types_;
  std::unique_ptr<arrow::RecordBatchBuilder> columns_;
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace calve
