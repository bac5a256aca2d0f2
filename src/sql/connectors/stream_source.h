#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/http_client.h"
#include "sql/scope.h"
#include "storage/open_storage.h"
#include "stream/ingest.h"
#include "stream/table_source/table_source.h"

namespace calve {

// Whether a source takes rows away again.
enum class Changelog : uint8_t {
  kNever,
  kSeldom,   // A table with no key.
  kByKey,    // A row replaces the one of its key, and a delete has only the key.
  kWithRows  // Updates and deletes come with the old row.
};

// What a query can read as a stream: a connector table, or a table with the hint 'streaming'.
struct StreamSource {
  std::string label;     // As the query names it.
  std::string identity;  // What it reads, whatever its name and columns.

  Schema input;                       // What its records are decoded to.
  std::vector<std::string> unsteady;  // Those of them in which a removal differs from the row that it removes.
  std::vector<std::string> names;     // Of the columns that a query sees,
  std::vector<std::string> formulas;  // and how the engine makes each of the input.
  std::vector<std::string> key;
  Changelog changelog = Changelog::kNever;

  bool is_bounded = false;
  bool is_static = false;    // It is files that are not watched, and so no more a stream than a table is.
  bool starts_late = false;  // Its earliest records are left out.

  IngestOptions options;  // Only what concerns the source.
  HttpOptions registry;
  StorageProperties storage;

  std::optional<FullName> table;  // The source itself, or with `options.sources` the history that comes before them.
  std::optional<TableFeed> feed;
  std::string history_stream;

  // "formula AS name, ..."
  std::string SelectList() const;
};

// Gives `options` what the source's payloads need at run time. `monitor` outlives them.
void AddPayloadDecoder(const StreamSource& source, const Runtime& runtime, IngestMonitor& monitor,
                       IngestOptions& options);

// `options` began as the source's own, and outlive the result.
std::unique_ptr<Source> OpenStreamSource(const Scope& scope, const StreamSource& source, const IngestOptions& options,
                                         const Table& destination);

}  // namespace calve
