#pragma once

#include <vector>

#include "data/arrow_columns.h"
#include "data/file_writer.h"

namespace calve {

// Exact counts and bounds from the rows themselves, for files whose own statistics are missing or cannot be trusted.
class FactCollector {
 public:
  explicit FactCollector(const Schema& schema);

  void Add(const arrow::RecordBatch& rows);

  // Of each primitive column outside lists and maps. Sizes are unknown.
  const std::vector<ColumnFacts>& facts() const { return facts_; }

 private:
  struct Place {
    ColumnPath path;
    TypeId type;
  };

  void Plan(const std::vector<Field>& fields, ColumnPath path);

  std::vector<Place> places_;
  std::vector<ColumnFacts> facts_;
};

}  // namespace calve
