#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/error.h"
#include "data/arrow_columns.h"
#include "data/fact_collector.h"
#include "data/file_reader.h"
#include "data/metrics.h"
#include "data/partitioner.h"
#include "data/required_columns.h"
#include "maintenance/check/rules.h"
#include "spec/metadata_columns.h"
#include "spec/value_codec.h"
#include "table/delete_scope.h"
#include "table/scan/position_deletes.h"
#include "table/scan/read_schema.h"

namespace calve {
namespace {

void CompareCounts(const ColumnMetrics& recorded, const ColumnFacts& held, const NanCounts& nans,
                   const std::string& column, const Suspect& suspect) {
  const auto compare = [&](std::string_view noun, std::optional<int64_t> claimed, int64_t count) {
    if (!claimed || *claimed == count) return;
    suspect.Damage("metrics",
                   Format("column {} has {}, but the table records {}", Quote(column), Plural(count, noun), *claimed));
  };
  compare("value", recorded.values, held.values);
  compare("null", recorded.nulls, held.nulls.value_or(0));
  if (const auto found = nans.find(held.field_id); found != nans.end()) compare("NaN", recorded.nans, found->second);
}

void CompareBounds(const ColumnMetrics& recorded, const ColumnFacts& held, const Type& type, const std::string& column,
                   const Suspect& suspect) {
  if (IsNull(held.lower)) return;
  const auto breach = [&](const Value& value, std::string_view side, const Value& bound) {
    suspect.Damage("metrics", Format("column {} holds {}, {} bound {}", Quote(column), Quote(ToText(type, value)), side,
                                     Quote(ToText(type, bound))));
  };
  if (recorded.lower) {
    if (const Value bound = FromBytes(type, *recorded.lower); IsBelowBound(held.lower, bound))
      breach(held.lower, "below its lower", bound);
  }
  if (recorded.upper) {
    if (const Value bound = FromBytes(type, *recorded.upper); IsBelowBound(bound, held.upper))
      breach(held.upper, "above its upper", bound);
  }
}

void CompareMetrics(const Schema& schema, const DataFile& file, const FactCollector& collector, const NanCounts& nans,
                    const Suspect& suspect) {
  for (const ColumnFacts& held : collector.facts()) {
    const ColumnMetrics* recorded = file.FindMetrics(held.field_id);
    if (recorded == nullptr) continue;
    const std::vector<const Field*> path = schema.PathTo(held.field_id);
    const std::string column = schema.NameOf(held.field_id);
    // Writers differ on whether the fields of a null struct count.
    if (path.size() == 1) CompareCounts(*recorded, held, nans, column, suspect);
    suspect.Try("metrics", [&] { CompareBounds(*recorded, held, path.back()->type, column, suspect); });
  }
}

// Null if the file's partition cannot be worked out from its rows.
std::unique_ptr<Partitioner> PartitionerFor(const Schema& schema, const PartitionSpec& spec, const DataFile& file) {
  if (file.content != FileContent::kData || spec.is_unpartitioned()) return nullptr;
  try {
    return std::make_unique<Partitioner>(schema, spec);
  } catch (const Error&) {
    return nullptr;
  }
}

bool ComparePartitions(const TableMetadata& table, const DataFile& file, const Partitioner& partitioner,
                       const Suspect& suspect) {
  const std::string recorded = PartitionKey(file.partition);
  for (const Partition& held : partitioner.partitions()) {  // NOLINT(readability-use-anyofallof): it reports
    if (PartitionKey(held) == recorded) continue;
    const PartitionSpec& spec = table.SpecById(file.spec_id);
    const std::vector<Field> type = table.PartitionTypeOf(spec);
    suspect.Damage("partition-value",
                   Format("it holds a row of {}, but the table puts it in {}", PartitionPath(spec, type, held),
                          PartitionPath(spec, type, file.partition)));
    return false;
  }
  return true;
}

Schema ColumnsToCheck(const TableMetadata& table, const Schema& schema, const DataFile& file) {
  if (file.content == FileContent::kData) return schema;
  Schema columns;
  for (const FieldId id : file.equality_ids) AddColumnToRead(columns, table, id);
  return columns;
}

void CompareRowCount(const DataFile& file, int64_t rows, const Suspect& suspect) {
  if (rows == file.record_count) return;
  suspect.Damage("record-count", Format("it has {}, but the table records {}", Plural(rows, "row"), file.record_count));
}

void ReportPositionBeyond(int64_t position, std::string_view data_file, const Suspect& suspect) {
  suspect.Damage("delete-range", Format("it deletes position {} of {}, which has no such row", position, data_file));
}

void CheckVector(Storage& storage, const DataFile& vector, const RowsInFile& rows_in, const Suspect& suspect) {
  const PositionSet positions = ReadDeletedPositions(storage, vector).at(vector.referenced_data_file);
  const std::optional<int64_t> rows = rows_in(vector.referenced_data_file);
  if (!rows) return;
  const std::vector<int64_t> beyond = positions.Between(std::max<int64_t>(*rows, 0), INT64_MAX);
  if (!beyond.empty()) ReportPositionBeyond(beyond.front(), vector.referenced_data_file, suspect);
}

void CheckPositionFile(Storage& storage, const DataFile& file, const RowsInFile& rows_in, const Suspect& suspect) {
  const auto reader = OpenFileReader(storage, file, {.projection = {.fields = PositionDeleteColumns()}});
  std::string path;
  int64_t rows_in_path = INT64_MAX;
  int64_t last = 0;
  int64_t count = 0;
  bool is_sorted = true;
  bool is_in_range = true;
  while (const std::optional<FileBatch> batch = reader->Next()) {
    const arrow::RecordBatch& rows = *batch->rows;
    if (rows.column(0)->null_count() + rows.column(1)->null_count() != 0)
      Fail(ErrorKind::kInvalid, "a position delete is null");
    const CellBytes paths(*rows.column_data(0));
    const auto* positions = rows.column_data(1)->GetValues<int64_t>(1);
    for (int64_t row = 0; row < rows.num_rows(); ++row, ++count) {
      is_sorted = is_sorted && (paths[row] == path ? positions[row] >= last : paths[row] > path);
      last = positions[row];
      if (paths[row] != path) {
        path = paths[row];
        rows_in_path = rows_in(path).value_or(INT64_MAX);
        if (!MayNamePath(file, path) || (!file.referenced_data_file.empty() && file.referenced_data_file != path)) {
          suspect.Damage("metrics", Format("it deletes from {}, which its entry rules out", path));
        }
      }
      if ((last < 0 || last >= rows_in_path) && std::exchange(is_in_range, false))
        ReportPositionBeyond(last, path, suspect);
    }
  }
  if (!is_sorted) suspect.Warn("delete-order", "its rows are not sorted by file and position");
  CompareRowCount(file, count, suspect);
}

}  // namespace

void CheckRows(const Table& table, const Schema& schema, const DataFile& file, const Suspect& suspect) {
  const TableMetadata& metadata = table.metadata();
  const Schema columns = ColumnsToCheck(metadata, schema, file);
  const auto reader = OpenFileReader(
      table.storage(), file,
      {.projection = columns, .constants = IdentityConstants(metadata, file), .name_mapping = NameMappingOf(metadata)});
  const MetricsPlan floats(columns, {{"write.metadata.metrics.default", "counts"}});
  std::unique_ptr<Partitioner> partitioner = PartitionerFor(columns, metadata.SpecById(file.spec_id), file);
  FactCollector collector(columns);
  NanCounts nans;
  int64_t rows = 0;
  while (const std::optional<FileBatch> batch = reader->Next()) {
    if (batch->rows->num_rows() == 0) continue;
    rows += batch->rows->num_rows();
    collector.Add(*batch->rows);
    floats.CountNans(*batch->rows, nans);
    if (file.content == FileContent::kData)
      suspect.Try("required-column", [&] { CheckRequired(*batch->rows, columns); });
    if (!partitioner) continue;
    partitioner->Assign(*batch->rows);
    if (!ComparePartitions(metadata, file, *partitioner, suspect)) partitioner.reset();
  }
  CompareRowCount(file, rows, suspect);
  CompareMetrics(columns, file, collector, nans, suspect);
}

void CheckPositions(const Table& table, const DataFile& deletes, const RowsInFile& rows_in, const Suspect& suspect) {
  (deletes.is_deletion_vector() ? CheckVector : CheckPositionFile)(table.storage(), deletes, rows_in, suspect);
}

}  // namespace calve
