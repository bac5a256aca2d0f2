#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

#include "spec/expression.h"
#include "spec/manifest.h"
#include "table/table.h"

namespace calve {

// A live data file with the delete files that apply to it.
struct FileTask {
  ManifestEntry data;
  std::vector<std::shared_ptr<const ManifestEntry>> deletes;

  bool has_equality_deletes() const {
    return std::ranges::any_of(deletes,
                               [](const auto& entry) { return entry->file.content == FileContent::kEqualityDeletes; });
  }
};

struct PlanRequest {
  const Snapshot* snapshot = nullptr;  // Null is an empty table.
  Expression filter;
  bool keep_metrics = false;  // Otherwise a data file has only the metrics that planning needed.
};

struct PlanCounts {
  int64_t manifests = 0;
  int64_t manifests_skipped = 0;
  int64_t files = 0;
  int64_t files_skipped_with_manifest = 0;
  int64_t files_skipped_by_partition = 0;
  int64_t files_skipped_by_metrics = 0;
  int64_t delete_files = 0;  // That may apply.
};

// Visits each file in which a row may match, oldest first, on the calling thread while others read manifests ahead. The
// visitor may move from the task, and ends the plan by returning false.
PlanCounts PlanScan(const Table& table, const PlanRequest& request, const std::function<bool(FileTask&)>& visit);

}  // namespace calve
