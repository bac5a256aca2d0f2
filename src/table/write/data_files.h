#pragma once

#include <span>
#include <vector>

#include "data/fanout_writer.h"
#include "table/table.h"

namespace calve {

inline constexpr int64_t kDefaultWriteMemory = int64_t{512} << 20;

// Where rows of `schema` go under the table's properties and default spec.
WriteTarget WriteTargetOf(const Table& table, Schema schema);

// Whether the table wants each data file's position deletes in files of their own, and not a partition's together.
bool KeepsDeletesByFile(const TableMetadata& table);

// Writes batches that have the Arrow form of `schema`, in parallel if they are large. The files belong to the caller; a
// failure leaves none behind.
std::vector<DataFile> WriteDataFiles(const Table& table, const Schema& schema, std::span<const Batch> batches,
                                     int64_t memory_bytes = kDefaultWriteMemory);

}  // namespace calve
