#pragma once

#include <memory>
#include <string>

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

}  // namespace calve
