#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "stream/keyed/key_log.h"
#include "table/table.h"

namespace calve {

// What one writer hands to the committer at a barrier. It crosses Flink's network and is never part of its state.
struct WriterResult {
  int32_t schema_id = 0;
  int32_t spec_id = 0;
  std::vector<DataFile> files;
  std::shared_ptr<const KeyLog> keys;  // Null unless it changes rows by key. It has no versions and no patches.
};

std::string EncodeResult(const TableMetadata& table, const WriterResult& result);

// Refreshes the table only if the writer saw a later schema or spec.
WriterResult DecodeResult(Table& table, std::string_view bytes);

// Where pending checkpoints and long logs of keys wait.
std::string PendingFolderOf(const Table& table);

}  // namespace calve
