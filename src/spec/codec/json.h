#pragma once

#include <vector>

#include "base/json_reader.h"
#include "base/json_writer.h"
#include "spec/table_metadata.h"

// The spec's JSON form of each part of table metadata, for the documents that embed them. No optional key is ever
// written as null, which Java refuses.
namespace calve {

// As ToString() spells it.
Type ReadPrimitiveName(std::string_view text);

Schema ReadSchemaJson(const JsonView& json);
void WriteSchemaJson(JsonWriter& out, const Schema& schema);

// The bare array of fields, as v1 metadata and manifest headers hold it.
std::vector<PartitionField> ReadPartitionFieldsJson(const JsonView& json);
void WritePartitionFieldsJson(JsonWriter& out, const std::vector<PartitionField>& fields);

PartitionSpec ReadSpecJson(const JsonView& json);
void WriteSpecJson(JsonWriter& out, const PartitionSpec& spec);

SortOrder ReadSortOrderJson(const JsonView& json);
void WriteSortOrderJson(JsonWriter& out, const SortOrder& order);

Snapshot ReadSnapshotJson(const JsonView& json);
void WriteSnapshotJson(JsonWriter& out, const Snapshot& snapshot, int format_version);

SnapshotRef ReadRefJson(const JsonView& json);
void WriteRefJson(JsonWriter& out, const SnapshotRef& ref);

StatisticsBlob ReadStatisticsBlobJson(const JsonView& json);
StatisticsFile ReadStatisticsJson(const JsonView& json);
void WriteStatisticsJson(JsonWriter& out, const StatisticsFile& file);
PartitionStatisticsFile ReadPartitionStatisticsJson(const JsonView& json);
void WritePartitionStatisticsJson(JsonWriter& out, const PartitionStatisticsFile& file);

EncryptedKey ReadEncryptedKeyJson(const JsonView& json);
void WriteEncryptedKeyJson(JsonWriter& out, const EncryptedKey& key);

// Members of an object, which read as empty if absent.
Properties ReadPropertiesMember(const JsonView& object, std::string_view key);
void WritePropertiesMember(JsonWriter& out, std::string_view key, const Properties& properties);
std::vector<FieldId> ReadIdsMember(const JsonView& object, std::string_view key);
void WriteIdsMember(JsonWriter& out, std::string_view key, const std::vector<FieldId>& ids);

template <typename Read>
auto ReadArrayMember(const JsonView& object, std::string_view key, const Read& read) {
  const std::vector<JsonView> items = object.ItemsOrEmpty(key);
  std::vector<decltype(read(object))> values;
  values.reserve(items.size());
  for (const JsonView& item : items) values.push_back(read(item));
  return values;
}

}  // namespace calve
