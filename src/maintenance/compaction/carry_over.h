#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "maintenance/compaction/head_files.h"
#include "maintenance/compaction/rewrite.h"
#include "table/scan/position_deletes.h"

namespace calve {

// The inputs of a rewrite as the head has them, by location.
using HeadInputs = std::map<std::string, FileTask, std::less<>>;

struct CarriedDeletes {
  std::vector<DeletedRows> rows;  // Of the group's outputs.

  // Whether later equality deletes reach the outputs just as they reached the inputs. If not, `rows` has all that they
  // delete, and the outputs must take the new snapshot's sequence number.
  bool keeps_sequence_number = true;
};

// Moves the deletes that a group's inputs have gained since they were read to the rows' new places.
class DeleteCarrier {
 public:
  // `planned` is the sequence number of the snapshot that was read. All else is of the head, and must outlive this.
  DeleteCarrier(const Table& head, const HeadInputs& inputs, const std::vector<ManifestEntry>& live_deletes,
                SequenceNumber planned, PositionDeletes& positions);

  // Every row of an input that has gone counts as deleted. Nothing if a row that the rewrite left out is live again.
  std::optional<CarriedDeletes> Carry(const RewrittenGroup& group) const;

 private:
  bool EqualityDeletesFollow(const RewrittenGroup& group) const;
  const FileTask* AtHead(const RewrittenInput& input) const;

  const TableMetadata* table_;
  const HeadInputs* inputs_;
  SequenceNumber planned_;
  PositionDeletes* positions_;
  TaskReader reader_;
  std::set<std::string> later_scopes_;  // The partitions that have gained equality deletes of their own.
};

}  // namespace calve
