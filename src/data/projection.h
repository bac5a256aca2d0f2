#pragma once

#include <map>
#include <optional>
#include <vector>

#include "data/arrow_columns.h"
#include "data/file_reader.h"

namespace calve {

// Turns what a file holds into what a request asks for. It knows no file format: a reader describes its file as Arrow
// fields, with their ids under kFieldIdKey where the file has them, and reads only leaves().
class Projection {
 public:
  // Fails with kInvalid if a column cannot be read as the type asked for.
  Projection(const arrow::FieldVector& file_fields, const ReadRequest& request);
  ~Projection();

  // The primitive columns to read, numbered depth first, in ascending order.
  const std::vector<int>& leaves() const { return leaves_; }

  // The leaf that holds a primitive field of the projection. Nothing if the file lacks it.
  std::optional<int> LeafOf(FieldId id) const;

  // `columns` are the file's, in its order, with everything but leaves() and what leads to them left out.
  Batch Apply(const std::vector<ColumnData>& columns, int64_t rows) const;

  struct Step;

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<Step> steps_;
  std::vector<int> leaves_;
  std::map<FieldId, int> leaf_by_id_;
};

}  // namespace calve
