#include "table/write/data_files.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "data/arrow_columns.h"
#include "table/table_keys.h"
#include "table/write/new_files.h"

namespace calve {

WriteTarget WriteTargetOf(const Table& table, Schema schema) {
  RequireTableKeys(table.storage(), table.metadata());
  return {.storage = table.version().storage,
          .table_location = table.location(),
          .properties = table.metadata().properties,
          .schema = std::move(schema),
          .spec = table.metadata().spec()};
}

bool KeepsDeletesByFile(const TableMetadata& table) {
  return ToLower(GetString(table.properties, "write.delete.granularity")) == "file";
}

// Each writer takes a run of batches, so rows that came in order stay in order.
std::vector<DataFile> WriteDataFiles(const Table& table, const Schema& schema, std::span<const Batch> batches,
                                     int64_t memory_bytes) {
  constexpr int64_t kWorthAWriterBytes = int64_t{64} << 20;
  Executor& executor = *table.runtime().executor;
  int64_t bytes = 0;
  for (const Batch& batch : batches) bytes += MemoryOf(*batch);
  const int64_t writers = std::clamp<int64_t>(bytes / kWorthAWriterBytes, 1, executor.concurrency());

  NewFiles written(table.version().storage);
  executor.ParallelFor(writers, [&](size_t part) {
    FanoutWriter writer(WriteTargetOf(table, schema), table.runtime().random->Uuid(), memory_bytes / writers);
    const size_t end = batches.size() * (part + 1) / writers;
    for (size_t at = batches.size() * part / writers; at < end; ++at) writer.Write(batches[at]);
    written.Add(writer.Close());
  });
  written.Claim();
  return written.files();
}

}  // namespace calve
