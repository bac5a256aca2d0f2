#pragma once

#include "data/file_reader.h"
#include "spec/table_metadata.h"

// The columns that are read from a file: those asked for, then those that only filters and deletes need.
namespace calve {

// _file, _pos, _row_id and _last_updated_sequence_number.
std::vector<Field> ScanMetadataColumns();

// Adds a column that `schema` lacks after its siblings, as the newest schema of the table that has it (with `type`, if
// given) describes it. kInvalid if none does.
void AddColumnToRead(Schema& schema, const TableMetadata& table, FieldId id, const Type* type = nullptr);

// The batch without what AddColumnToRead() added to `wanted`.
Batch DropAddedColumns(const Batch& rows, const std::shared_ptr<arrow::Schema>& wanted);

// The columns whose values the file's identity partitions give.
std::map<FieldId, Value> IdentityConstants(const TableMetadata& table, const DataFile& file);

// Null if the table has none.
std::shared_ptr<const NameMapping> NameMappingOf(const TableMetadata& table);

}  // namespace calve
