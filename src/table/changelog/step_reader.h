#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "table/changelog/file_diff.h"
#include "table/changelog/row_matcher.h"
#include "table/scan/position_deletes.h"
#include "table/scan/task_reader.h"

namespace calve {

struct StepRequest {
  Schema schema;
  std::vector<FieldId> key;
  bool before_images = true;
  int64_t skip = 0;  // Changes that were taken earlier.
  SpillOptions spill;
};

// Reads the changes that a set of changed files amounts to. Rows that were only added, or only removed, stream through
// in the order of their files.
class StepReader {
 public:
  // `positions` must outlive it.
  StepReader(const Table& table, std::vector<ChangedFile> files, StepRequest request, PositionDeletes& positions);

  // Does a bounded amount of work, so `rows` may be null. Nothing at the end.
  std::optional<ChangeRows> Next();

 private:
  // The live rows of a file, or some of its rows.
  struct Part {
    FileTask task;
    std::shared_ptr<const PositionSet> positions;
  };
  struct Side {
    Side(const Table& table, const Schema& schema);

    TaskReader rows;
    TaskReader live_positions;
    std::deque<Part> parts;
    std::move_only_function<Batch()> open;  // Reads the first part.
  };

  void Resolve(ChangedFile file);
  void Begin();
  void SkipWholeFiles(Side& side);
  static Batch Read(Side& side);
  std::optional<ChangeRows> NextUnskipped();

  StepRequest request_;
  Runtime runtime_;
  PositionDeletes* positions_;
  bool by_row_id_;
  std::vector<ChangedFile> files_;
  size_t resolved_ = 0;
  bool has_begun_ = false;
  Side removed_;
  Side added_;
  std::optional<RowMatcher> matcher_;
};

}  // namespace calve
