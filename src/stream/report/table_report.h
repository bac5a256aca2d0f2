#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "stream/report/result_row.h"
#include "table/table.h"

// What the command line and the web page both say about a table.
namespace calve {

// An object: the table's name, place, layout and totals.
ResultRow TableFacts(const Table& table);

// With secrets masked, and without the copies of streams' progress.
Properties ReportedProperties(const TableMetadata& table);

// Oldest first.
std::vector<std::shared_ptr<const Snapshot>> SnapshotsInOrder(const TableMetadata& table);
ResultRow HistoryRow(const TableMetadata& table, const Snapshot& snapshot);

// A number in a snapshot's summary; null if its writer left it out.
ResultRow SummaryNumber(const Snapshot& snapshot, std::string_view key);

// An object. It reads the current snapshot's manifests.
ResultRow HealthFacts(const Table& table);

// Arrays, with an object for each stream and for each named consumer of the table's changes.
ResultRow StreamSummaries(const Table& table);
ResultRow ConsumerSummaries(const Table& table);

}  // namespace calve
