#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/runtime.h"
#include "catalog/catalog.h"
#include "data/arrow_schema.h"
#include "stream/format/input_format.h"
#include "stream/kafka/options.h"
#include "stream/monitor/event_time.h"
#include "stream/monitor/ingest_monitor.h"

namespace calve {

struct StreamQuery;
struct UpkeepGate;

enum class OnError : uint8_t { kFail, kDeadLetter };

struct IngestOptions {
  std::vector<std::string> sources;
  FormatOptions format;
  KafkaOptions kafka;
  TableName table;
  std::string stream = "default";

  std::string schema;  // As --schema takes it.
  std::optional<std::string> partition_by;
  Properties properties;  // For a new table.
  bool create = true;

  std::vector<std::string> key;  // None means the table's identifier fields, and then the messages' key.
  std::string order_by;
  bool equality_deletes = false;
  bool retries_over_newer = false;  // A retry may go into a keyed table that has no version.

  // Takes the place of inference. The table must exist, and `schema`, `partition_by` and `order_by` be empty.
  std::shared_ptr<const StreamQuery> query;

  bool overwrite = false;
  OnError on_error = OnError::kFail;
  bool reload_rewritten = false;

  bool follow = false;
  Milliseconds checkpoint_interval{10'000};
  std::optional<int64_t> checkpoint_rows;
  WatermarkOptions watermark;

  int64_t memory_limit = int64_t{1} << 30;
  std::function<int64_t()> index_memory;  // Asked before each keyed commit. Null means a share of the limit.
  std::string spill_folder;
  std::optional<int64_t> chunk_bytes;

  // For a process that loads many tables: what starts their upkeep, and lets one of them compact at a time.
  std::shared_ptr<Executor> upkeep_executor;
  std::shared_ptr<UpkeepGate> upkeep_gate;
};

// Moves the sources' new records into the table, each exactly once. True if it reached their end, and false if it was
// stopped. A bad record is a kInvalid error, thrown after all that came before it has been committed.
bool Ingest(const std::shared_ptr<Catalog>& catalog, const std::shared_ptr<Storage>& source_storage,
            const IngestOptions& options, const Runtime& runtime, IngestMonitor& monitor);

// Decodes the table's dead letters again. Those that now fit go into the table and the others become new letters, each
// exactly once. The options' sources, stream and policy on errors play no part.
bool RetryDeadLetters(const std::shared_ptr<Catalog>& catalog, IngestOptions options, const Runtime& runtime,
                      IngestMonitor& monitor);

struct IngestPreview {
  Schema schema;
  std::vector<Batch> rows;
  int64_t records_read = 0;  // What the schema was inferred from: one checkpoint's worth.
  std::optional<std::string> first_bad_record;
};

// What Ingest() would begin with, up to `rows` rows of it. It writes nothing to the catalog or the table.
IngestPreview PreviewIngest(const std::shared_ptr<Catalog>& catalog, const std::shared_ptr<Storage>& source_storage,
                            IngestOptions options, const Runtime& runtime, int64_t rows);

}  // namespace calve
