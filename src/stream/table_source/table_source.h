#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stream/ingest.h"
#include "stream/source/source.h"
#include "table/table.h"

// Another table of the same catalog as a source: its present rows, and then its changes.
namespace calve {

// The options, with what a destination that is yet to be created takes from its source tables: their key, and the
// format version that their types need.
IngestOptions InheritFromSourceTables(IngestOptions options, const Table& destination);

// `name` is table:NAMESPACE.NAME. An update or delete is a kInvalid error unless the destination has a key.
std::unique_ptr<Source> OpenTableSource(const std::string& name, const Table& destination,
                                        const IngestOptions& options);

// How a query reads a table, which may be of any catalog. Deletes, and the old rows of updates, come as rows with
// kRemovalColumn.
struct TableFeed {
  Table table;
  std::vector<std::string> columns;  // The stream stops if the table loses one.

  // For a stream that has no position in the table. By default it begins with the present rows.
  std::optional<SnapshotId> after;
  bool replays_history = false;  // From the empty table, a commit at a time.

  bool needs_old_rows = false;  // See ChangeOptions.
  std::optional<SnapshotId> until;
  Milliseconds poll_interval{100};
};

std::unique_ptr<Source> OpenTableFeed(TableFeed feed, const Table& destination, const IngestOptions& options);

}  // namespace calve
