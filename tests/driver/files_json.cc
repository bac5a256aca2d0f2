#include "driver/driver.h"
#include "spec/value_codec.h"

namespace calve::driver {
namespace {

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json MetricsToJson(const ColumnMetrics& column) {
  return {{"field_id", column.field_id},
          {"size", OrNull(column.size)},
          {"values", OrNull(column.values)},
          {"nulls", OrNull(column.nulls)},
          {"nans", OrNull(column.nans)},
          {"lower", OrNull(column.lower.transform(ToHex))},
          {"upper", OrNull(column.upper.transform(ToHex))}};
}

ColumnMetrics MetricsFromJson(const Request& column) {
  return {.field_id = column["field_id"],
          .size = column.Optional<int64_t>("size"),
          .values = column.Optional<int64_t>("values"),
          .nulls = column.Optional<int64_t>("nulls"),
          .nans = column.Optional<int64_t>("nans"),
          .lower = column.Optional<std::string>("lower").and_then(FromHex),
          .upper = column.Optional<std::string>("upper").and_then(FromHex)};
}

Json FileToJson(const DataFile& file, const TableMetadata& table) {
  Json json = {{"content", file.content},
               {"location", file.location},
               {"format", ToString(file.format)},
               {"spec_id", file.spec_id},
               {"partition", Json::array()},
               {"record_count", file.record_count},
               {"file_size", file.file_size},
               {"metrics", Json::array()},
               {"split_offsets", file.split_offsets},
               {"equality_ids", file.equality_ids},
               {"first_row_id", OrNull(file.first_row_id)},
               {"referenced_data_file", file.referenced_data_file},
               {"content_offset", OrNull(file.content_offset)},
               {"content_size", OrNull(file.content_size)}};
  for (size_t index = 0; const Field& field : table.PartitionTypeOf(table.SpecById(file.spec_id))) {
    const Value& value = file.partition.at(index++);
    json["partition"].push_back(IsNull(value) ? Json() : Json(ToText(field.type, value)));
  }
  for (const ColumnMetrics& column : file.metrics) json["metrics"].push_back(MetricsToJson(column));
  return json;
}

DataFile FileFromJson(const Request& json, const TableMetadata& table) {
  DataFile file{.content = json.Get("content", FileContent::kData),
                .location = json["location"],
                .format = ParseFileFormat(json.Get<std::string>("format")).value_or(FileFormat::kParquet),
                .spec_id = json.Get("spec_id", table.default_spec_id),
                .record_count = json["record_count"],
                .file_size = json["file_size"],
                .split_offsets = json.Get<std::vector<int64_t>>("split_offsets"),
                .equality_ids = json.Get<std::vector<FieldId>>("equality_ids"),
                .first_row_id = json.Optional<int64_t>("first_row_id"),
                .referenced_data_file = json.Get<std::string>("referenced_data_file"),
                .content_offset = json.Optional<int64_t>("content_offset"),
                .content_size = json.Optional<int64_t>("content_size")};
  for (const Field& field : table.PartitionTypeOf(table.SpecById(file.spec_id))) {
    file.partition.push_back(ValueFromJson(json["partition"].at(file.partition.size()), field.type));
  }
  for (const Json& column : json.Get<Json>("metrics")) file.metrics.push_back(MetricsFromJson(Request(column)));
  return file;
}

}  // namespace

Json FilesToJson(const std::vector<DataFile>& files, const TableMetadata& table) {
  Json json = Json::array();
  for (const DataFile& file : files) json.push_back(FileToJson(file, table));
  return json;
}

std::vector<DataFile> FilesFromJson(const Json& files, const TableMetadata& table) {
  std::vector<DataFile> result;
  for (const Json& file : files) result.push_back(FileFromJson(Request(file), table));
  return result;
}

}  // namespace calve::driver
