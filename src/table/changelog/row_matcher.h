#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "table/changelog/row_codec.h"
#include "table/changelog/spill_sorter.h"

namespace calve {

// Turns the rows that a step removed and added into its changes. Equal rows cancel, and what is then left of a key is
// an update if it is one row on each side, and otherwise deletes followed by inserts. Changes come in the order of
// their keys, whatever the order of the rows and the memory limit.
class RowMatcher {
 public:
  // With `by_row_id` there is no key, and the batches have _row_id after the columns of `schema`.
  RowMatcher(const Schema& schema, const std::vector<FieldId>& key, bool by_row_id, const SpillOptions& spill,
             const Runtime& runtime);

  void Add(const Batch& rows, bool is_added);

  // Does a bounded amount of work, so there may be no row. Nothing at the end. No more may be added.
  std::optional<ChangeRows> Next();

 private:
  struct Copies {
    std::string row;
    int64_t count = 0;  // Negative for rows that were removed.
    ChangeType type = ChangeType::kInsert;
  };

  void Enter(SpillSorter& sorter, std::string_view key, std::string_view row, bool is_added);
  bool Consume();
  void EndKey();

  std::shared_ptr<arrow::Schema> schema_;
  std::vector<ColumnPath> key_;
  bool by_row_id_;
  std::string scratch_;

  // Rows with a key are matched first. Those whose row id finds no partner may still cancel, and join the others.
  std::unique_ptr<SpillSorter> keyed_;
  SpillSorter unkeyed_;

  std::string open_key_;
  std::vector<Copies> open_rows_;
  std::deque<Copies> ready_;
  CellDecoder decoder_;
};

}  // namespace calve
