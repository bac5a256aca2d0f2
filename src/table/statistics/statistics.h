#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "data/arrow_schema.h"
#include "spec/sketch/theta.h"
#include "table/commit/commit.h"
#include "table/scan/time_travel.h"
#include "table/table.h"

// How many distinct values each column has in a snapshot, kept as theta sketches in a Puffin file.
namespace calve {

// Reads the snapshot's live rows and commits a statistics file for it, in place of any earlier one. No columns means
// every primitive outside lists and maps; naming another kind is a kUsage error. An empty table gets no file. kConflict
// if the snapshot expires meanwhile.
void ComputeStatistics(Table& table, const SnapshotChoice& at = {}, const std::vector<std::string>& columns = {});

// The parts of ComputeStatistics(), for callers that read only some of the rows.
struct ColumnSketch {
  FieldId field_id = 0;
  ThetaSketch sketch;
};
using BatchConsumer = std::function<void(const Batch&)>;

Schema SketchableColumns(const Schema& schema);
std::vector<ColumnSketch> SketchRows(const Schema& schema, const std::function<void(const BatchConsumer&)>& read);
std::map<FieldId, ThetaSketch> ReadSketches(Storage& storage, const StatisticsFile& file);

// Each blob gets the `properties`, and its estimate.
Change StoreSketches(const Snapshot& snapshot, const std::vector<ColumnSketch>& sketches, Properties properties = {});

}  // namespace calve
