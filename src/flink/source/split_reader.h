#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "flink/source/request.h"
#include "table/changelog/change_rows.h"
#include "table/scan/task_reader.h"

namespace calve::jni {

// Few enough rows for Java to hold as objects, and to emit between two checkpoints.
struct SourceRows {
  Batch rows;                     // With the request's columns. It may have no row.
  std::vector<ChangeType> types;  // Empty if all are inserts.
  std::string position;           // After them.
};

class RowsCursor {
 public:
  virtual ~RowsCursor() = default;

  // Nothing if there is nothing now.
  virtual std::optional<SourceRows> Next() = 0;

  // Whether more can come after Next() has given nothing.
  virtual bool is_endless() const { return false; }
};

// Opens the splits of one task, one at a time. It must outlive their cursors.
class SplitReader {
 public:
  SplitReader(Table table, SourceRequest request);

  std::unique_ptr<RowsCursor> Open(std::string_view text, std::string_view position);

 private:
  Table table_;
  SourceRequest request_;

  // Kept from split to split, for the delete files that it has read.
  std::optional<SnapshotId> snapshot_id_;
  std::unique_ptr<TaskReader> files_;
};

}  // namespace calve::jni
