#pragma once

#include <span>
#include <vector>

#include "data/arrow_schema.h"
#include "table/scan/plan.h"

// What row-level changes share in reading a table's files.
namespace calve {

// The files of the snapshot in which a row may match. A file that is listed twice is a kInvalid error: a change to one
// of its copies would reach the other.
std::vector<FileTask> PlanFileTasks(const Table& table, const Snapshot* snapshot, const Expression& filter);

// The cells of a column of longs, such as _pos. Nulls hold anything.
std::span<const int64_t> LongsOf(const arrow::RecordBatch& batch, int column);

// On format version 3, with _row_id and _last_updated_sequence_number at its end.
Schema WithLineage(Schema schema, const TableMetadata& table);

// With _pos at its end.
Schema WithPosition(Schema schema);

// Rows that this commit changes, in the form of WithLineage(). They keep their ids and inherit its sequence number.
Batch AsChangedRows(const arrow::RecordBatch& rows, const Schema& with_lineage, std::shared_ptr<arrow::Array> row_ids);

// `rows` have the form of WithLineage() for `staged`, which is `committed` with snapshots that are yet to land. The ids
// and sequence numbers that those gave may go to another writer first, so they become null, to be inherited again.
Batch WithoutStagedLineage(const Batch& rows, const TableMetadata& staged, const TableMetadata& committed);

}  // namespace calve
