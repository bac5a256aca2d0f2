#include "stream/commit/checkpoint.h"

#include <array>

#include "spec/encryption.h"
#include "spec/manifest.h"
#include "storage/encryption/sealing.h"
#include "stream/keyed/key_log.h"
#include "stream/progress/position_json.h"
#include "table/write/new_files.h"

namespace calve {
namespace {

constexpr int kCheckpointVersion = 1;

std::string ManifestBeside(const std::string& location) { return location + ".avro"; }
std::string KeysBeside(const std::string& location) { return location + ".keys"; }

// All that a manifest's codec needs to know of the table.
TableMetadata StandIn(const TableDefinition& table, const std::string& run_id, const std::string& folder) {
  TableDefinition bare{.schema = table.schema, .spec = table.spec};
  ForEachField(table.schema.fields, [&](const Field& field) {
    if (MinFormatVersion(field.type) > 2 || !IsNull(field.initial_default)) bare.properties["format-version"] = "3";
  });
  return ApplyUpdates({}, CreationUpdates(bare, run_id, folder), 0);
}

}  // namespace

std::string StoreCheckpoint(Storage& storage, const std::string& folder, const std::string& run_id,
                            const Checkpoint& checkpoint) {
  const std::string location = JoinLocation(folder, Format("{}-{}.json", run_id, checkpoint.number));
  TableMetadata table = StandIn(checkpoint.table, run_id, folder);
  ManifestWriter writer(table, table.default_spec_id, ManifestContent::kData, 0);
  for (DataFile file : checkpoint.files) {
    file.spec_id = table.default_spec_id;
    writer.Add({.file = std::move(file)});
  }
  const std::string master_id = MasterKeyOf(checkpoint.table.properties);
  storage.WriteFile(ManifestBeside(location),
                    SealBytes(storage, master_id, writer.Finish(ManifestBeside(location)).bytes));

  StreamJson json = {{"version", kCheckpointVersion},
                     {"number", checkpoint.number},
                     {"records", checkpoint.records},
                     {"overwrites", checkpoint.overwrites},
                     {"table", SerializeTableMetadata(table)},
                     {"spec-id", checkpoint.table.spec.id},
                     {"properties", checkpoint.table.properties},
                     {"column-notes", checkpoint.column_notes},
                     {"base-schema", SchemaToJson(checkpoint.base_schema)},
                     {"base-last-column-id", checkpoint.base_last_column_id},
                     {"advances", StreamJson::array()}};
  for (const Advance& advance : checkpoint.advances) {
    json["advances"].push_back({{"before", PositionToJson(advance.before)}, {"after", PositionToJson(advance.after)}});
  }
  PutTopicAdvances(checkpoint.topic_advances, json);
  PutLetters(checkpoint.letters, json);
  if (checkpoint.keys) {
    json["keys"] = StreamJson::parse(StoreKeyLog(storage, master_id, KeysBeside(location), *checkpoint.keys));
  }
  storage.WriteFile(location, SealBytes(storage, master_id, json.dump()));
  return location;
}

Checkpoint LoadCheckpoint(Storage& storage, const std::string& location) {
  const std::string text = ReadUnsealed(storage, {.location = location});
  return ReadVersioned(text, kCheckpointVersion, location, [&](const StreamJson& json) {
    const TableMetadata table = ParseTableMetadata(json.at("table").get<std::string>(), location);
    Checkpoint checkpoint{
        .number = json.at("number"),
        .records = json.at("records"),
        .letters = GetLetters(json),
        .overwrites = json.at("overwrites"),
        .topic_advances = GetTopicAdvances(json),
        .table = {.schema = table.schema(), .spec = table.spec(), .properties = json.at("properties")},
        .column_notes = json.at("column-notes"),
        .base_schema = SchemaFromJson(json.at("base-schema").get<std::string>()),
        .base_last_column_id = json.at("base-last-column-id")};
    checkpoint.table.spec.id = json.at("spec-id");
    for (const StreamJson& advance : json.at("advances")) {
      checkpoint.advances.push_back(
          {.before = PositionFromJson(advance.at("before")), .after = PositionFromJson(advance.at("after"))});
    }
    const ManifestFile manifest{.location = ManifestBeside(location), .spec_id = table.default_spec_id};
    ReadManifest(ReadUnsealed(storage, {.location = manifest.location}), manifest, table, [&](ManifestEntry& entry) {
      checkpoint.files.emplace_back(std::move(entry.file)).spec_id = checkpoint.table.spec.id;
    });
    if (json.contains("keys")) {
      checkpoint.keys = std::make_shared<KeyLog>(LoadKeyLog(storage, KeysBeside(location), json.at("keys").dump()));
    }
    return checkpoint;
  });
}

void DeleteFilesOf(Storage& storage, const Checkpoint& checkpoint) {
  DeleteDataFiles(storage, checkpoint.files);
  if (checkpoint.keys) DeleteFilesOf(storage, *checkpoint.keys);
  if (checkpoint.letters) storage.DeleteQuietly(std::array{checkpoint.letters->location});
}

void DeleteStoredCheckpoint(Storage& storage, const std::string& location) {
  storage.DeleteQuietly(std::array{location, ManifestBeside(location), KeysBeside(location)});
}

}  // namespace calve
