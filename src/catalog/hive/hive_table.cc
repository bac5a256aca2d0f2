#include "catalog/hive/hive_table.h"

#include <array>
#include <limits>

#include "base/error.h"
#include "base/json_writer.h"
#include "catalog/hive_columns.h"
#include "spec/codec/json.h"
#include "spec/view/view_metadata.h"

namespace calve {
namespace {

// Fields of the metastore's structs.
namespace table_field {
constexpr int16_t kName = 1;
constexpr int16_t kDatabase = 2;
constexpr int16_t kOwner = 3;
constexpr int16_t kCreateTime = 4;
constexpr int16_t kAccessTime = 5;
constexpr int16_t kRetention = 6;
constexpr int16_t kStorage = 7;
constexpr int16_t kPartitionKeys = 8;
constexpr int16_t kParameters = 9;
constexpr int16_t kViewText = 10;
constexpr int16_t kExpandedViewText = 11;
constexpr int16_t kType = 12;
}  // namespace table_field

namespace storage_field {
constexpr int16_t kColumns = 1;
constexpr int16_t kLocation = 2;
constexpr int16_t kInputFormat = 3;
constexpr int16_t kOutputFormat = 4;
constexpr int16_t kSerde = 7;
}  // namespace storage_field

constexpr std::string_view kHiveOwnerProperty = "hive.metastore.table.owner";
constexpr size_t kLongestParameterName = 256;

std::string HiveParameterFor(const std::string& property) {
  return property == "gc.enabled" ? "external.table.purge" : property;
}

// A value that is empty or too long takes the place of the old one by removing it.
void Mirror(Properties& parameters, const std::string& key, const std::string& value, const HiveTableOptions& options) {
  parameters.erase(key);
  if (!value.empty() && value.size() <= options.longest_parameter && key.size() <= kLongestParameterName) {
    parameters[key] = value;
  }
}

void MirrorProperties(Properties& parameters, const Properties& properties, const HiveTableOptions& options) {
  for (const auto& [key, value] : properties) {
    // The metastore would take a table that is not EXTERNAL for its own, and delete its files with it.
    if (key == kHiveOwnerProperty || ToLower(key) == "external" || key == "transactional") continue;
    Mirror(parameters, HiveParameterFor(key), value, options);
  }
}

void MirrorSnapshot(Properties& parameters, const TableMetadata& table, const HiveTableOptions& options) {
  const Snapshot* head = table.Head();
  JsonWriter summary;
  if (head != nullptr) {
    summary.BeginObject();
    for (const auto& [key, value] : head->summary) summary.Member(key, value);
    summary.EndObject();
  }
  Mirror(parameters, "current-snapshot-summary", summary.Finish(), options);
  Mirror(parameters, "current-snapshot-id", head != nullptr ? std::to_string(head->id) : "", options);
  Mirror(parameters, "current-snapshot-timestamp-ms", head != nullptr ? std::to_string(head->timestamp_ms) : "",
         options);
  parameters["snapshot-count"] = std::to_string(table.snapshots.size());
  for (const auto& [parameter, total] :
       {std::pair("numFiles", "total-data-files"), std::pair("numRows", "total-records"),
        std::pair("totalSize", "total-files-size")}) {
    if (head != nullptr && head->summary.contains(total)) parameters[parameter] = head->summary.at(total);
  }
}

}  // namespace

HiveTable HiveTable::New(Kind kind, const TableName& name, const std::string& owner, int64_t now_ms) {
  using V = ThriftValue;
  const V now = V::Int(static_cast<int32_t>(now_ms / 1000));
  const bool is_view = kind == Kind::kView;
  HiveTable table(
      V::Struct({{table_field::kOwner, V::Text(owner)},
                 {table_field::kCreateTime, now},
                 {table_field::kAccessTime, now},
                 {table_field::kRetention, V::Int(std::numeric_limits<int32_t>::max())},
                 {table_field::kPartitionKeys, V::StructList({})},
                 {table_field::kParameters, V::TextMap(is_view ? Properties() : Properties{{"EXTERNAL", "TRUE"}})},
                 {table_field::kType, V::Text(is_view ? "VIRTUAL_VIEW" : "EXTERNAL_TABLE")}}));
  table.Rename(name);
  return table;
}

const std::string& HiveTable::name() const { return record_[table_field::kName].text(); }

HiveTable::Kind HiveTable::kind() const {
  const std::string type = ToLower(Parameter("table_type"));
  if (metadata_location().empty()) return Kind::kForeign;
  if (type == "iceberg-view") return Kind::kView;
  return type == "iceberg" ? Kind::kTable : Kind::kForeign;
}

std::string HiveTable::Parameter(std::string_view key) const {
  return GetString(record_[table_field::kParameters].text_map(), key);
}

void HiveTable::PointAt(const std::string& location, const TableMetadata* base, const TableMetadata& next,
                        const HiveTableOptions& options) {
  Properties parameters = record_[table_field::kParameters].text_map();
  if (base != nullptr) {
    for (const auto& [key, value] : base->properties) {
      if (!next.properties.contains(key) && key != "EXTERNAL") parameters.erase(HiveParameterFor(key));
    }
  }
  MirrorProperties(parameters, next.properties, options);
  MirrorSnapshot(parameters, next, options);
  JsonWriter spec;
  JsonWriter order;
  if (!next.spec().is_unpartitioned()) WriteSpecJson(spec, next.spec());
  if (!next.sort_order().fields.empty()) WriteSortOrderJson(order, next.sort_order());
  Mirror(parameters, "default-partition-spec", spec.Finish(), options);
  Mirror(parameters, "default-sort-order", order.Finish(), options);
  Mirror(parameters, "current-schema", SchemaToJson(next.schema()), options);

  // Java checks an encrypted table against the hash of its own serialisation, which we cannot make. Without a hash it
  // compares these two.
  parameters.erase("metadata_hash");
  for (const char* key : {"encryption.key-id", "encryption.data-key-length"}) {
    if (next.properties.contains(key)) parameters[key] = next.properties.at(key);
  }

  const bool had_handler = parameters.contains("storage_handler");
  const bool has_handler = GetBoolean(next.properties, "engine.hive.enabled", had_handler);
  if (has_handler) parameters.try_emplace("storage_handler", "org.apache.iceberg.mr.hive.HiveIcebergStorageHandler");
  if (!has_handler) parameters.erase("storage_handler");
  if (has_handler != had_handler) {
    ThriftValue storage = record_[table_field::kStorage];
    storage.Remove(storage_field::kSerde);
    record_.Set(table_field::kStorage, std::move(storage));
  }
  SetStorage(next.location, has_handler);
  if (base == nullptr || base->current_schema_id != next.current_schema_id) SetColumns(next.schema(), options);
  if (const std::string owner = GetString(next.properties, kHiveOwnerProperty); !owner.empty()) {
    record_.Set(table_field::kOwner, ThriftValue::Text(owner));
  }
  SetPointer(std::move(parameters), location, "ICEBERG", next.uuid);
}

void HiveTable::PointAt(const std::string& location, const ViewMetadata& next, const HiveTableOptions& options) {
  Properties parameters = record_[table_field::kParameters].text_map();
  MirrorProperties(parameters, next.properties, options);
  Mirror(parameters, "current-schema", SchemaToJson(next.schema()), options);
  std::string sql;
  for (const ViewRepresentation& query : next.version().representations) {
    if (sql.empty() || ToLower(query.dialect) == "hive") sql = query.sql;
  }
  record_.Set(table_field::kViewText, ThriftValue::Text(sql));
  record_.Set(table_field::kExpandedViewText, ThriftValue::Text(sql));
  SetStorage(next.location, /*has_handler=*/false);
  SetColumns(next.schema(), options);
  SetPointer(std::move(parameters), location, "ICEBERG-VIEW", next.uuid);
}

void HiveTable::SetPointer(Properties parameters, const std::string& location, std::string_view type,
                           const std::string& uuid) {
  if (std::string previous = metadata_location(); !previous.empty()) {
    parameters["previous_metadata_location"] = std::move(previous);
  }
  parameters[std::string(kHiveLocationParameter)] = location;
  parameters["table_type"] = type;
  if (!uuid.empty()) parameters["uuid"] = uuid;
  record_.Set(table_field::kParameters, ThriftValue::TextMap(parameters));
}

void HiveTable::SetStorage(const std::string& location, bool has_handler) {
  using V = ThriftValue;
  constexpr std::array kPlain = {"org.apache.hadoop.mapred.FileInputFormat",
                                 "org.apache.hadoop.mapred.FileOutputFormat",
                                 "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"};
  constexpr std::array kHandled = {"org.apache.iceberg.mr.hive.HiveIcebergInputFormat",
                                   "org.apache.iceberg.mr.hive.HiveIcebergOutputFormat",
                                   "org.apache.iceberg.mr.hive.HiveIcebergSerDe"};
  V storage = record_[table_field::kStorage];
  storage.Set(storage_field::kLocation, V::Text(location));
  if (storage[storage_field::kSerde].items().empty()) {
    const auto& [input, output, serde] = has_handler ? kHandled : kPlain;
    storage.Set(storage_field::kInputFormat, V::Text(input));
    storage.Set(storage_field::kOutputFormat, V::Text(output));
    storage.Set(storage_field::kSerde, V::Struct({{2, V::Text(serde)}, {3, V::TextMap({})}}));
  }
  record_.Set(table_field::kStorage, std::move(storage));
}

void HiveTable::SetColumns(const Schema& schema, const HiveTableOptions& options) {
  using V = ThriftValue;
  std::vector<V> columns;
  for (const Field& field : schema.fields) {
    V column = V::Struct({{1, V::Text(field.name)}, {2, V::Text(HiveTypeOf(field.type, options.for_hive2))}});
    if (!field.doc.empty()) column.Set(3, V::Text(HiveComment(field.doc)));
    columns.push_back(std::move(column));
  }
  V storage = record_[table_field::kStorage];
  storage.Set(storage_field::kColumns, V::StructList(std::move(columns)));
  record_.Set(table_field::kStorage, std::move(storage));
}

void HiveTable::KeepColumnsOf(const HiveTable& other) {
  ThriftValue storage = record_[table_field::kStorage];
  storage.Set(storage_field::kColumns,
              ThriftValue::StructList(other.record_[table_field::kStorage][storage_field::kColumns].items()));
  record_.Set(table_field::kStorage, std::move(storage));
}

void HiveTable::Rename(const TableName& to) {
  record_.Set(table_field::kName, ThriftValue::Text(to.name));
  record_.Set(table_field::kDatabase, ThriftValue::Text(to.space.front()));
}

}  // namespace calve
