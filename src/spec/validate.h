#pragma once

#include "spec/table_metadata.h"

// The spec's rules for the parts of a table. A breach is a kInvalid error.
namespace calve {

// What code that uses any schema relies on: distinct ids, sound type parameters and bounded depth.
void ValidateFields(const std::vector<Field>& fields);

// What a schema, spec or order must meet to be added to a table or put to use. Older ones may not.
void ValidateSchema(const Schema& schema, int format_version);
void ValidateSpec(const PartitionSpec& spec, const Schema& schema);
void ValidateSortOrder(const SortOrder& order, const Schema& schema);

// That the current schema, spec, order and every ref name something that the table has.
void ValidateReferences(const TableMetadata& table);

// That snapshot ids are distinct, no sequence number is beyond the table's last, and every line of parents ends.
void ValidateHistory(const TableMetadata& table);

void ValidateFormatVersion(int64_t format_version);

}  // namespace calve
