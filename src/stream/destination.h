#pragma once

#include <memory>
#include <optional>

#include "base/error.h"
#include "data/fanout_writer.h"
#include "spec/ddl.h"
#include "stream/columns/inference.h"
#include "stream/commit/checkpoint.h"
#include "stream/ingest.h"
#include "table/table.h"

namespace calve {

// What an ingest writes to: one version of the table, with the user's flags checked against it and the columns that the
// records have added since. For one thread at a time.
class Destination {
 public:
  // A flag that contradicts the table is a kUsage error.
  Destination(Table table, const IngestOptions& options);

  // Under a query, it has the columns of the records and not of the table.
  Inference& inference() { return inference_; }

  // Null if there is none. Any thread may ask.
  const StreamQuery* query() const { return query_.get(); }

  // Where rows of the present layout go. Null if they cannot be written yet; WhyNoTarget() then says why.
  const std::shared_ptr<const WriteTarget>& Target();
  const Error& WhyNoTarget() const { return obstacle_; }

  // A sentence for a message, with the command that retypes the column. Empty for a column that partitions the table.
  std::string RetypeAdvice(const RetypeNeed& need) const;

  // Whether the present layout has something that the table, or the last checkpoint, does not.
  bool HasNewColumns();

  // Settles the types, and starts a checkpoint for them.
  Checkpoint Seal();

 private:
  void FixTarget();

  Table table_;
  std::shared_ptr<const StreamQuery> query_;
  Properties new_properties_;
  std::vector<PartitionTerm> partition_terms_;
  Inference inference_;
  Schema base_schema_;
  FieldId base_last_column_id_ = 0;

  std::shared_ptr<const Schema> target_schema_;
  std::shared_ptr<const WriteTarget> target_;
  Error obstacle_{ErrorKind::kInvalid, ""};
};

}  // namespace calve
