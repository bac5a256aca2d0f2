#pragma once

#include <parquet/metadata.h>
#include <parquet/page_index.h>

#include <algorithm>
#include <vector>

namespace calve {

// Rows of a row group, or bytes of a file.
struct Interval {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool operator==(const Interval&) const = default;
};

// Ascending, with gaps between them.
using Intervals = std::vector<Interval>;

// `next` does not start before the last of `intervals`.
inline void AddInterval(Intervals& intervals, Interval next) {
  if (intervals.empty() || intervals.back().end < next.begin) {
    intervals.push_back(next);
  } else {
    intervals.back().end = std::max(intervals.back().end, next.end);
  }
}

int64_t FirstByteOf(const parquet::ColumnChunkMetaData& chunk);

struct PageExtent {
  Interval rows;
  Interval bytes;
};

// The data pages of a column chunk; none if it has no offset index. Fails with kInvalid if the index cannot be right.
std::vector<PageExtent> MapPages(parquet::RowGroupPageIndexReader& index, const parquet::RowGroupMetaData& group,
                                 int leaf);

}  // namespace calve
