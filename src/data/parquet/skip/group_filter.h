#pragma once

#include <parquet/arrow/reader.h>

#include <map>

#include "data/parquet/skip/leaf_values.h"
#include "data/parquet/skip/page_map.h"
#include "data/projection.h"

namespace calve {

// Finds the rows of a file that may match a request's filter, from statistics, bloom filters and the page index.
class GroupFilter {
 public:
  // `reader` must outlive it. Only the columns of the request's projection are judged.
  GroupFilter(parquet::arrow::FileReader& reader, const DataFile& file, const ReadRequest& request,
              const Projection& projection);

  // Adds what it leaves out to `counts`.
  Intervals Select(int group, ReadCounts& counts) const;

 private:
  struct StoredField {
    int leaf;
    LeafValues values;
    bool may_have_nan;
  };
  using Ranges = std::map<FieldId, ColumnRange>;

  // A field's range in each of its pages.
  struct PagedField {
    FieldId id;
    std::vector<PageExtent> pages;
    std::vector<ColumnRange> ranges;
  };

  Ranges GroupRanges(const parquet::RowGroupMetaData& group) const;
  Expression WithoutAbsentValues(int group) const;
  std::vector<PagedField> PageRanges(int group) const;
  Intervals SelectPages(int group, const Expression& filter, Ranges ranges) const;

  parquet::ParquetFileReader* file_;
  Expression filter_;
  std::map<FieldId, StoredField> stored_;
  Ranges missing_;
};

}  // namespace calve
