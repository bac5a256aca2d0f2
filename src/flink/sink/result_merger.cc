#include "flink/sink/result_merger.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/error.h"
#include "spec/encryption.h"

namespace calve {

ResultMerger::ResultMerger(Table table, int64_t log_bytes) : table_(std::move(table)), most_log_bytes_(log_bytes) {}

void ResultMerger::Add(std::string_view encoded) {
  WriterResult result = DecodeResult(table_, encoded);
  const std::pair layout(result.schema_id, result.spec_id);
  if (layout_.value_or(layout) != layout) {
    Fail(ErrorKind::kConflict,
         "the schema or partitioning of {} changed while the job's writers were starting. Nothing was committed. A "
         "stream goes on when it restarts, and a batch job must be submitted again",
         table_.Label());
  }
  layout_ = layout;
  files_.append_range(std::move(result.files));
  if (result.keys) AddKeys(*result.keys);
}

// Each writer numbers its lanes from 0.
void ResultMerger::AddKeys(const KeyLog& keys) {
  const uint32_t first_lane = lanes_;
  log_.key = keys.key;
  for (const uint32_t lane : keys.lanes) lanes_ = std::max(lanes_, log_.lanes.emplace_back(first_lane + lane) + 1);
  ForEachPiece(table_.storage(), keys, [&](const KeyLogPiece& given) {
    KeyLogPiece& piece = log_.pieces.emplace_back(given);
    for (RowPlace& place : piece.places) place.file += first_lane;
    log_.changes += std::ssize(piece.kinds);
    log_bytes_ += piece.memory();
    if (log_bytes_ <= most_log_bytes_) return;
    const std::string location = JoinLocation(PendingFolderOf(table_), table_.runtime().random->Uuid() + ".keys");
    WriteLogSegment(table_.storage(), MasterKeyOf(table_.metadata().properties), location, log_.pieces);
    log_.segments.push_back(location);
    log_.pieces.clear();
    log_bytes_ = 0;
  });
  writers_logs_.append_range(keys.segments);
}

Checkpoint ResultMerger::Take(int64_t number) {
  const TableMetadata& table = table_.metadata();
  Checkpoint checkpoint{.number = number,
                        .records = log_.changes,
                        .files = std::exchange(files_, {}),
                        .table = {.schema = layout_ ? table.SchemaById(layout_->first) : table.schema(),
                                  .spec = layout_ ? table.SpecById(layout_->second) : table.spec(),
                                  .properties = table.properties}};
  if (log_.key.empty()) {
    for (const DataFile& file : checkpoint.files) checkpoint.records += file.record_count;
  } else {
    checkpoint.keys = std::make_shared<const KeyLog>(std::exchange(log_, {}));
  }
  layout_.reset();
  log_bytes_ = lanes_ = 0;
  return checkpoint;
}

void ResultMerger::DeleteWritersLogs() {
  if (!writers_logs_.empty()) table_.storage().DeleteQuietly(std::exchange(writers_logs_, {}));
}

}  // namespace calve
