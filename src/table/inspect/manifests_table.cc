#include <algorithm>

#include "spec/value_codec.h"
#include "table/inspect/definition.h"
#include "table/scan/whole_list.h"

namespace calve {
namespace {

// Null where an early list has no counts.
MetadataColumn<ManifestFile> FileCountColumn(std::string name, ManifestContent content,
                                             std::optional<int32_t> ManifestFile::* count) {
  return {{.name = std::move(name), .type = Primitive(TypeId::kInt)}, [=](const ManifestFile& manifest) {
            return manifest.content == content ? CellOf(manifest.*count) : Cell{int64_t{0}};
          }};
}

Cell PartitionSummariesCell(const TableMetadata& table, const ManifestFile& manifest) {
  if (!manifest.partitions) return {};
  const PartitionSpec& spec = table.SpecById(manifest.spec_id);
  const std::vector<Field> fields = table.PartitionTypeOf(spec);
  std::vector<Cell> summaries;
  for (size_t i = 0; i < std::min(fields.size(), manifest.partitions->size()); ++i) {
    const auto text = [&](const std::optional<std::string>& bound) {
      const Type& type = fields[i].type;
      return bound ? Cell{PartitionValueText(spec.fields[i].transform.kind, type, FromBytes(type, *bound))} : Cell{};
    };
    const PartitionSummary& summary = (*manifest.partitions)[i];
    summaries.push_back(
        NestedCell({{summary.contains_null}, CellOf(summary.contains_nan), text(summary.lower), text(summary.upper)}));
  }
  return NestedCell(std::move(summaries));
}

}  // namespace

MetadataTableDefinition ManifestsTable(const Inspected& inspected) {
  using Row = ManifestFile;
  using enum ManifestContent;
  const Type summary = StructType(
      ParseColumnList("contains_null BOOLEAN NOT NULL, contains_nan BOOLEAN, lower_bound STRING, upper_bound STRING")
          .fields);
  return Define<Row>(
      {{Declared("content INT NOT NULL"), [](const Row& row) { return Cell{static_cast<int64_t>(row.content)}; }},
       {Declared("path STRING NOT NULL"), [](const Row& row) { return Cell{row.location}; }},
       {Declared("length LONG NOT NULL"), [](const Row& row) { return Cell{row.length}; }},
       {Declared("partition_spec_id INT NOT NULL"), [](const Row& row) { return Cell{int64_t{row.spec_id}}; }},
       {Declared("added_snapshot_id LONG NOT NULL"), [](const Row& row) { return Cell{row.added_snapshot_id}; }},
       FileCountColumn("added_data_files_count", kData, &Row::added_files),
       FileCountColumn("existing_data_files_count", kData, &Row::existing_files),
       FileCountColumn("deleted_data_files_count", kData, &Row::deleted_files),
       FileCountColumn("added_delete_files_count", kDeletes, &Row::added_files),
       FileCountColumn("existing_delete_files_count", kDeletes, &Row::existing_files),
       FileCountColumn("deleted_delete_files_count", kDeletes, &Row::deleted_files),
       {{.name = "partition_summaries", .type = ListType(0, summary, true)},
        [&inspected](const Row& row) { return PartitionSummariesCell(inspected.table.metadata(), row); }}},
      [&inspected](const TakeRow<Row>& take) {
        if (inspected.snapshot == nullptr) return;
        for (const Row& row : LoadWholeManifestList(inspected.table, *inspected.snapshot)) {
          if (!take(row)) return;
        }
      });
}

}  // namespace calve
