#include "table/inspect/all_partitions.h"
#include "table/inspect/definition.h"
#include "table/inspect/readable_metrics.h"
#include "table/scan/whole_list.h"
#include "table/snapshot_files.h"

namespace calve {
namespace {

template <typename T>
MetadataColumn<DataFile> MetricColumn(const std::string& name, std::optional<T> ColumnMetrics::* metric) {
  const TypeId type = std::is_same_v<T, std::string> ? TypeId::kBinary : TypeId::kLong;
  return {{.name = name, .type = RequiredMap(TypeId::kInt, type)}, [metric](const DataFile& file) {
            std::vector<Cell> parts;
            for (const ColumnMetrics& column : file.metrics) {
              if (column.*metric) parts.insert(parts.end(), {{int64_t{column.field_id}}, CellOf(column.*metric)});
            }
            return parts.empty() ? Cell{} : NestedCell(std::move(parts));
          }};
}

template <typename T>
MetadataColumn<DataFile> NumbersColumn(const std::string& name, std::vector<T> DataFile::* numbers) {
  const TypeId type = std::is_same_v<T, int32_t> ? TypeId::kInt : TypeId::kLong;
  return {{.name = name, .type = ListType(0, Primitive(type), true)}, [numbers](const DataFile& file) {
            std::vector<Cell> parts;
            for (const int64_t number : file.*numbers) parts.push_back({number});
            return parts.empty() ? Cell{} : NestedCell(std::move(parts));
          }};
}

std::vector<MetadataColumn<DataFile>> FileColumns(const TableMetadata& table) {
  using Row = DataFile;
  const AllPartitions partitions(table);
  std::vector<MetadataColumn<Row>> columns = {
      {Declared("content INT"), [](const Row& row) { return Cell{static_cast<int64_t>(row.content)}; }},
      {Declared("file_path STRING NOT NULL"), [](const Row& row) { return Cell{row.location}; }},
      {Declared("file_format STRING NOT NULL"), [](const Row& row) { return Cell{ToUpper(ToString(row.format))}; }},
      {Declared("spec_id INT"), [](const Row& row) { return Cell{int64_t{row.spec_id}}; }},
      {partitions.Column(), [partitions](const Row& row) { return PartitionCell(partitions.Widen(row)); }},
      {Declared("record_count LONG NOT NULL"), [](const Row& row) { return Cell{row.record_count}; }},
      {Declared("file_size_in_bytes LONG NOT NULL"), [](const Row& row) { return Cell{row.file_size}; }},
      MetricColumn("column_sizes", &ColumnMetrics::size),
      MetricColumn("value_counts", &ColumnMetrics::values),
      MetricColumn("null_value_counts", &ColumnMetrics::nulls),
      MetricColumn("nan_value_counts", &ColumnMetrics::nans),
      MetricColumn("lower_bounds", &ColumnMetrics::lower),
      MetricColumn("upper_bounds", &ColumnMetrics::upper),
      {Declared("key_metadata BINARY"), [](const Row&) { return Cell{}; }},  // It can hold the file's key.
      NumbersColumn("split_offsets", &Row::split_offsets),
      NumbersColumn("equality_ids", &Row::equality_ids),
      {Declared("sort_order_id INT"), [](const Row& row) { return CellOf(row.sort_order_id); }},
      {Declared("first_row_id LONG"), [](const Row& row) { return CellOf(row.first_row_id); }},
      {Declared("referenced_data_file STRING"),
       [](const Row& row) { return CellUnlessEmpty(row.referenced_data_file); }},
      {Declared("content_offset LONG"), [](const Row& row) { return CellOf(row.content_offset); }},
      {Declared("content_size_in_bytes LONG"), [](const Row& row) { return CellOf(row.content_size); }}};
  if (partitions.empty()) std::erase_if(columns, [](const auto& column) { return column.field.name == "partition"; });
  if (auto metrics = ReadableMetricsColumn(table.schema())) columns.push_back(*std::move(metrics));
  return columns;
}

// Holds one manifest at a time.
MetadataTableDefinition LiveFilesTable(const Inspected& inspected, std::optional<ManifestContent> only) {
  const Table& table = inspected.table;
  return Define<DataFile>(FileColumns(table.metadata()), [&, only](const TakeRow<DataFile>& take) {
    if (inspected.snapshot == nullptr) return;
    bool wants_more = true;
    for (const ManifestFile& manifest : LoadWholeManifestList(table, *inspected.snapshot)) {
      if (!wants_more || (only && manifest.content != *only)) continue;
      LoadManifest(table.storage(), table.metadata(), manifest, [&](const ManifestEntry& entry) {
        if (wants_more && entry.is_live()) wants_more = take(entry.file);
      });
    }
  });
}

}  // namespace

MetadataTableDefinition FilesTable(const Inspected& inspected) { return LiveFilesTable(inspected, std::nullopt); }

MetadataTableDefinition DataFilesTable(const Inspected& inspected) {
  return LiveFilesTable(inspected, ManifestContent::kData);
}

MetadataTableDefinition DeleteFilesTable(const Inspected& inspected) {
  return LiveFilesTable(inspected, ManifestContent::kDeletes);
}

}  // namespace calve
