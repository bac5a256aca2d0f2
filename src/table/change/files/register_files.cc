#include "table/change/register_files.h"

#include <utility>

#include "base/error.h"
#include "data/existing_file.h"
#include "data/partitioner.h"
#include "data/required_columns.h"
#include "spec/value_codec.h"
#include "storage/location.h"
#include "table/change/files/file_sets.h"
#include "table/folder_names.h"

namespace calve {
namespace {

// The values of identity partition columns that folders such as "country=de" give. The innermost folder counts.
std::map<FieldId, Value> ValuesInPath(const std::string& location, const TableMetadata& table) {
  std::map<FieldId, Value> values;
  for (const std::string& folder : Split(ParentOf(location), '/')) {
    const size_t equals = folder.find('=');
    if (equals == std::string::npos) continue;
    const std::string name = DecodePercents(folder.substr(0, equals));
    const std::string text = DecodePercents(folder.substr(equals + 1));
    for (const PartitionField& field : table.spec().fields) {
      const Field* source = table.schema().FindField(field.source_id);
      if (field.transform.kind != TransformKind::kIdentity || source == nullptr) continue;
      if (field.name != name && table.schema().FindField(std::string_view(name)) != source) continue;
      std::optional<Value> value = text == kNullFolderValue ? Value() : FromText(source->type, text);
      if (!value) {
        Fail(ErrorKind::kInvalid, "cannot register {}: the folder {} holds no value of type {}", location,
             Quote(folder), ToString(source->type));
      }
      values[source->id] = *std::move(value);
    }
  }
  return values;
}

// Nothing if the bounds leave it open.
std::optional<Partition> PartitionFromBounds(const DataFile& file, const TableMetadata& table) {
  Partition partition;
  for (const PartitionField& field : table.spec().fields) {
    if (field.transform.kind == TransformKind::kVoid) {
      partition.emplace_back();
      continue;
    }
    const ColumnMetrics* column = file.FindMetrics(field.source_id);
    const Field* source = table.schema().FindField(field.source_id);
    if (source == nullptr || column == nullptr || column->nulls != 0 || !column->lower || !column->upper) return {};
    const Value lower = FromBytes(source->type, *column->lower);
    const Value upper = FromBytes(source->type, *column->upper);
    if (std::holds_alternative<double>(lower) && column->nans != 0) return {};
    if (field.transform.kind == TransformKind::kBucket && lower != upper) return {};  // It keeps no order.
    partition.push_back(ApplyTransform(field.transform, source->type, lower));
    if (Compare(partition.back(), ApplyTransform(field.transform, source->type, upper)) != 0) return {};
  }
  return partition;
}

Partition PartitionFromRows(const Table& table, const DataFile& file, ReadRequest request) {
  const TableMetadata& metadata = table.metadata();
  std::vector<FieldId> sources;
  for (const PartitionField& field : metadata.spec().fields) sources.push_back(field.source_id);
  const Schema columns = request.projection = SelectFields(metadata.schema(), sources);
  Partitioner partitioner(columns, metadata.spec());
  const std::unique_ptr<FileReader> reader = OpenFileReader(table.storage(), file, std::move(request));
  const std::vector<Partition>& found = partitioner.partitions();
  while (const std::optional<FileBatch> batch = reader->Next()) {
    try {
      CheckRequired(*batch->rows, columns);
    } catch (const Error& error) {
      throw error.At(Format("cannot register {}", file.location));
    }
    partitioner.Assign(*batch->rows);
    if (found.size() <= 1) continue;
    const std::vector<Field> type = metadata.PartitionTypeOf(metadata.spec());
    Fail(ErrorKind::kInvalid, "cannot register {}: it has rows of several partitions, such as {} and {}", file.location,
         PartitionPath(metadata.spec(), type, found[0]), PartitionPath(metadata.spec(), type, found[1]));
  }
  return found.empty() ? Partition(metadata.spec().fields.size()) : found.front();
}

DataFile DescribeForTable(const Table& table, const std::string& location,
                          const std::shared_ptr<const NameMapping>& mapping) {
  const TableMetadata& metadata = table.metadata();
  const std::map<FieldId, Value> in_path = ValuesInPath(location, metadata);
  Schema stored = metadata.schema();
  for (Field& field : stored.fields) field.required = field.required && !in_path.contains(field.id);
  DataFile file = DescribeFile(table.storage(), location, stored, metadata.properties, mapping);
  file.spec_id = metadata.spec().id;
  std::optional<Partition> partition = PartitionFromBounds(file, metadata);
  file.partition = partition ? *std::move(partition)
                             : PartitionFromRows(table, file, {.constants = in_path, .name_mapping = mapping});
  return file;
}

NameMapping MappingForNewFiles(const TableMetadata& table) {
  return UpdateNameMapping(NameMappingFromJson(GetString(table.properties, kNameMappingProperty, "[]")),
                           table.schema());
}

}  // namespace

Change RegisterFiles(const Table& table, const std::vector<std::string>& locations, SnapshotTarget target) {
  const auto mapping = std::make_shared<const NameMapping>(MappingForNewFiles(table.metadata()));
  std::vector<DataFile> files(locations.size());
  table.runtime().executor->ParallelFor(files.size(), [&](size_t index) {
    const std::string& given = locations[index];  // Other engines may know a store by one spelling alone.
    const std::string location = IsRemote(given) ? given : table.storage().Canonical(given);
    files[index] = DescribeForTable(table, location, mapping);
  });

  return [files = std::move(files), target = std::move(target), names = NameMappingToJson(*mapping)](Attempt& attempt) {
    if (NameMappingToJson(MappingForNewFiles(attempt.metadata())) != names) {
      Fail(ErrorKind::kConflict, "the table's columns have changed since the files were read");
    }
    RequireNotListed(attempt, target.branch, files);
    if (GetString(attempt.metadata().properties, kNameMappingProperty) != names) {
      attempt.Stage({update::SetProperties{{{std::string(kNameMappingProperty), names}}}});
    }
    StageFiles(attempt, target, {}, files);
  };
}

}  // namespace calve
