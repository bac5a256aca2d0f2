// The native methods of Tables.java, but for alter().
#include <algorithm>
#include <utility>

#include "base/error.h"
#include "flink/bridge.h"
#include "flink/catalog/stored_options.h"
#include "flink/opening.h"
#include "spec/codec/json.h"
#include "spec/name_mapping.h"
#include "table/change/file_changes.h"
#include "table/change/table_outline.h"
#include "table/commit/carried_progress.h"
#include "table/drop.h"
#include "table/inspect/metadata_scan.h"

namespace calve::jni {
namespace {

bool IsOwnColumn(const Schema& schema, const std::string& name) {
  return std::ranges::contains(schema.fields, name, &Field::name);
}

// Flink's keys and partition keys are columns of the top level. The option says what those cannot.
void DescribeLayout(const TableMetadata& table, const Schema& schema, JsonWriter& out, Properties& options) {
  const auto write_name = [](JsonWriter& to, const std::string& name) { to.String(name); };
  std::vector<std::string> key = schema.IdentifierNames();
  if (!std::ranges::all_of(key, [&](const std::string& name) { return IsOwnColumn(schema, name); })) key.clear();
  out.ArrayMember("key", key, write_name);

  std::vector<std::string> partition_keys;
  for (const PartitionField& field : table.spec().fields) {
    if (field.transform.kind == TransformKind::kIdentity && schema.PathTo(field.source_id).size() == 1) {
      partition_keys.push_back(schema.NameOf(field.source_id));
    } else if (field.transform.kind != TransformKind::kVoid) {
      options[std::string(kPartitioningOption)] = DescribePartitioning(table.spec(), table.schema());
    }
  }
  out.ArrayMember("partition-keys", partition_keys, write_name);
}

std::string DescribeForFlink(const Table& table, const std::string& metadata_table, const SnapshotChoice& at) {
  JsonWriter out;
  out.BeginObject().Key("schema");
  if (!metadata_table.empty()) {
    WriteSchemaJson(out, MetadataScan(table, metadata_table, {.at = at}).schema());
    return out.EndObject().Finish();
  }
  const ChosenSnapshot chosen = ChooseSnapshot(table, at);
  WriteSchemaJson(out, *chosen.schema);
  Properties options = table.metadata().properties;
  // CREATE TABLE LIKE would copy these, and most describe this table's rows.
  std::erase_if(options, [](const auto& entry) { return entry.first.starts_with("calve."); });
  options.erase(std::string(kNameMappingProperty));
  for (auto& [key, shown] : Redacted(options)) {
    if (IsClientSetting(key)) options[key] = std::move(shown);
  }
  options[std::string(kFormatVersionOption)] = std::to_string(table.metadata().format_version);
  DescribeLayout(table.metadata(), *chosen.schema, out, options);
  WritePropertiesMember(out, "options", options);
  if (chosen.snapshot != nullptr) {
    out.MemberIfAny("rows", ParseInteger(GetString(chosen.snapshot->summary, "total-records")));
  }
  return out.EndObject().Finish();
}

std::string TakeOption(Properties& options, std::string_view key) {
  const auto taken = options.extract(std::string(key));
  return taken ? taken.mapped() : "";
}

// PARTITIONED BY, then the option, then DISTRIBUTED BY. The option may repeat the first, as SHOW CREATE TABLE does.
std::vector<PartitionTerm> PartitioningOf(const JsonView& json, std::string_view option) {
  const std::vector<PartitionTerm> stated = ParsePartitionTerms(option);
  std::vector<PartitionTerm> terms;
  for (const JsonView& key : json.ItemsOrEmpty("partition-keys")) {
    const auto repeats = [&](const PartitionTerm& term) {
      return term.column == key.String() && term.transform.kind == TransformKind::kIdentity;
    };
    if (std::ranges::none_of(stated, repeats)) terms.push_back({.column = std::string(key.String())});
  }
  terms.append_range(stated);
  if (const std::optional<int32_t> buckets = json.FindInt("buckets")) {
    terms.push_back({.column = json.StringOrEmpty("bucket-key"), .transform = {TransformKind::kBucket, *buckets}});
  }
  return terms;
}

Change CreationFromFlink(const JsonView& json, const Properties& catalog) {
  TableOutline outline{.schema = ReadSchemaJson(json.Get("schema")),
                       .properties = ReadPropertiesMember(json, "options")};
  RefuseSecretOptions(outline.properties);
  for (const auto& entry : outline.properties) {
    if (!entry.first.starts_with(kProgressKey)) continue;
    Fail(ErrorKind::kUsage, "the property {} records streams' positions", Quote(entry.first));
  }
  for (const JsonView& name : json.ItemsOrEmpty("key")) outline.key.emplace_back(name.String());
  outline.partitioning = PartitioningOf(json, TakeOption(outline.properties, kPartitioningOption));
  const std::string location = TakeOption(outline.properties, kLocationOption);
  ApplyCatalogDefaults(catalog, outline.properties);
  if (MinFormatVersion(StructType(outline.schema.fields)) > 2) outline.properties.emplace(kFormatVersionOption, "3");
  Change create = CreateTable(BindOutline(std::move(outline)));
  return location.empty() ? create : Transaction({std::move(create), MoveNewTable(catalog, location)});
}

}  // namespace

CALVE_JNI(jboolean, Tables, isMetadataTable, jstring name) {
  return Guarded(env, [&] { return static_cast<jboolean>(IsMetadataTableName(FromJava(env, name))); });
}

CALVE_JNI(jstring, Tables, describe, jlong table, jstring metadata_table, jboolean travels, jlong as_of_ms) {
  return Guarded(env, [&] {
    const SnapshotChoice at{.as_of_ms = travels == JNI_TRUE ? std::optional<int64_t>(as_of_ms) : std::nullopt};
    return ToJava(env, DescribeForFlink(*FromHandle<Table>(table), FromJava(env, metadata_table), at));
  });
}

CALVE_JNI(void, Tables, create, jlong catalog, jobjectArray catalog_options, jobjectArray name, jstring definition) {
  Guarded(env, [&] {
    const CatalogConfig config = CatalogFromFlinkOptions("", PropertiesFromJava(env, catalog_options));
    const Change create = CreationFromFlink(JsonDocument(FromJava(env, definition)).root(), config.properties);
    Table table = Table::LoadOrPlan(FromHandle<Catalog>(catalog), TableNameFromJava(env, name), SystemRuntime());
    Commit(table, create);
  });
}

CALVE_JNI(void, Tables, drop, jlong catalog, jobjectArray name) {
  Guarded(env, [&] { DropTable(*FromHandle<Catalog>(catalog), TableNameFromJava(env, name), /*purge=*/false); });
}

CALVE_JNI(void, Tables, rename, jlong catalog, jobjectArray from, jobjectArray to) {
  Guarded(env,
          [&] { FromHandle<Catalog>(catalog)->RenameTable(TableNameFromJava(env, from), TableNameFromJava(env, to)); });
}

}  // namespace calve::jni
