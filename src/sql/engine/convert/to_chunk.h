#pragma once

#include <duckdb.hpp>

#include "data/arrow_columns.h"
#include "data/arrow_schema.h"

namespace calve {

// Some cells of a column: `count` from `first` on, or if there is a selection, those at its distances from `first`.
struct Cells {
  int64_t first = 0;
  int64_t count = 0;
  const duckdb::sel_t* selection = nullptr;  // Ascending.

  int64_t operator[](int64_t index) const { return first + (selection != nullptr ? selection[index] : index); }
};

// Fills DuckDB's vectors from the successive Arrow columns of one field, which may have the compact forms of
// ReadRequest. For one thread at a time.
class VectorFiller {
 public:
  explicit VectorFiller(Field field) : field_(std::move(field)) {}

  // The vector is fresh, and has ToEngineType() of the field. It may point into the column's buffers, and then keeps
  // them alive. Text that is not UTF-8 is a kInvalid error.
  void Fill(const ColumnData& column, const Cells& cells, duckdb::Vector& vector);

 private:
  void FillFromDictionary(const arrow::ArrayData& column, const Cells& cells, duckdb::Vector& vector);

  Field field_;
  ColumnData dictionary_;
  duckdb::buffer_ptr<duckdb::VectorChildBuffer> entries_;  // Those of `dictionary_`, and a null.
};

}  // namespace calve
