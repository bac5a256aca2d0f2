#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "data/arrow_schema.h"
#include "spec/expression.h"
#include "table/rows/key_map.h"

namespace calve {

struct RowBatches {
  Schema schema;
  std::vector<Batch> batches;  // In the Arrow form of the schema.
};

// Fails with kUsage unless the batch has the Arrow form of the schema.
void CheckBatchForm(const arrow::RecordBatch& batch, const Schema& schema);

// The key's columns in the order of their ids; for none, the schema's identifier fields. Fails with kUsage unless each
// is a column of the schema that can be part of a key.
std::vector<FieldId> ResolveKey(const Schema& schema, std::vector<FieldId> key);

// Rows with each key once: of those that share one, the last. Any number of threads may read them.
class KeyedRows {
 public:
  // A null in a key column is a kInvalid error.
  KeyedRows(RowBatches rows, std::vector<FieldId> key);

  const Schema& schema() const { return rows_.schema; }
  const std::vector<Batch>& batches() const { return rows_.batches; }
  const std::vector<FieldId>& key() const { return key_; }
  int64_t size() const { return size_; }

  bool Contains(std::string_view key) const { return places_.Find(key).has_value(); }

  // Fails with kUsage unless `table` has the key's columns, as they are here or promoted.
  void CheckKeyAgainst(const Schema& table) const;

  // A filter on `table` that every row with one of the keys passes.
  Expression Bounds(const Schema& table) const;

  // Only the key's columns, as in SelectFields().
  RowBatches KeyColumns() const;

 private:
  RowBatches rows_;
  std::vector<FieldId> key_;
  KeyMap places_;
  int64_t size_ = 0;
};

}  // namespace calve
