#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "maintenance/compaction/sort/ordering.h"
#include "table/scan/plan.h"

// The first step of compaction: which files to rewrite together.
namespace calve {

enum class RewriteStrategy : uint8_t { kBinPack, kSort, kZOrder };

// These mean what the options of Spark's rewrite_data_files do. What is absent comes from the table's properties.
struct CompactionOptions {
  std::optional<RewriteStrategy> strategy;  // By default a sort if there is an order to sort by.
  std::string sort_order;                   // As ParseOrdering() takes it.
  std::string where;                        // Only the files in which a row may match.

  std::optional<int64_t> target_file_bytes;
  std::optional<int64_t> min_file_bytes;
  std::optional<int64_t> max_file_bytes;
  int64_t max_group_bytes = int64_t{100} << 30;

  // Without it any two small files are merged, and a small file's deletes folded in, where that is cheap.
  std::optional<int64_t> min_input_files;
  std::optional<int64_t> delete_file_threshold;
  std::optional<double> delete_ratio_threshold;
  bool rewrite_all = false;

  // For work that recurs: merges only files of like size, so that a row is rewritten a logarithmic number of times.
  bool tiered = false;
};

// Files whose rows are rewritten together, with the deletes that applied to them.
struct FileGroup {
  std::vector<FileTask> inputs;
  std::string partition;  // For people.
  int64_t bytes = 0;
  int64_t output_file_bytes = 0;  // The size at which an output ends.
};

struct CompactionPlan {
  Table table;  // At the version that was planned on, whose current snapshot the inputs are of.
  Ordering ordering;
  int64_t target_file_bytes = 0;
  std::vector<FileGroup> groups;  // Those that remove the most files for their bytes come first.
};

// Reads metadata, and position delete files where it must to count a file's deleted rows. A bad option is kUsage.
CompactionPlan PlanCompaction(const Table& table, const CompactionOptions& options);

}  // namespace calve
