#pragma once

#include <parquet/schema.h>

#include <memory>
#include <string>

#include "data/parquet/bloom_builder.h"
#include "data/parquet/leaf_cells.h"
#include "spec/value.h"

namespace calve {

// The least and greatest of some values, NaN aside. Both are null if there is none.
struct ValueRange {
  Value least;
  Value greatest;

  void Include(const ValueRange& other);
};

struct PageValues {
  bool uses_dictionary = false;
  bool has_nan = false;
  int64_t value_bytes = 0;  // Before encoding.
  ValueRange range;
};

// Encodes the values of one column chunk, page by page. It starts with a dictionary, and turns to the plain encoding
// once values prove nearly unique or the dictionary is full.
class ValueEncoder {
 public:
  virtual ~ValueEncoder() = default;

  virtual void Append(const LeafCells& cells) = 0;
  virtual void AddTo(BloomBuilder& bloom, const LeafCells& cells) const = 0;

  // Whether the page must end before more values come, so that the encoding can change.
  virtual bool must_end_page() const = 0;

  // Appends the page's values to `out` and starts the next page.
  virtual PageValues EndPage(std::string& out) = 0;

  // Appends the dictionary in the plain encoding and returns the number of its values.
  virtual int32_t WriteDictionary(std::string& out) const = 0;

  // A bound as Parquet's statistics spell it.
  virtual std::string Statistic(const Value& bound) const = 0;

  virtual int64_t page_bytes() const = 0;
  virtual int64_t dictionary_bytes() const = 0;
  virtual int64_t memory() const = 0;
};

std::unique_ptr<ValueEncoder> MakeValueEncoder(const parquet::ColumnDescriptor& column, int64_t most_dictionary_bytes);

}  // namespace calve
