#include "table/change/definition/schema_rules.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/error.h"
#include "spec/validate.h"
#include "table/commit/live_files.h"

namespace calve {
namespace {

using ColumnPaths = std::map<FieldId, std::string>;

void CollectColumnPaths(const std::vector<Field>& fields, const std::string& prefix, ColumnPaths& paths) {
  for (const Field& field : fields) {
    CollectColumnPaths(field.type.fields, (paths[field.id] = prefix + field.name) + '.', paths);
  }
}

ColumnPaths PathsOf(const Schema& schema) {
  ColumnPaths paths;
  CollectColumnPaths(schema.fields, "", paths);
  return paths;
}

void CheckNewColumn(const Field& field, const std::string& path) {
  const auto refuse = [&](std::string_view cause) { Fail(ErrorKind::kUsage, "column {} {}", Quote(path), cause); };
  if (field.name.empty()) refuse("needs a name");
  if (field.type.id == TypeId::kStruct && field.type.fields.empty()) refuse("is a struct without fields");
  if (field.type.is_nested() && !(IsNull(field.initial_default) && IsNull(field.write_default))) {
    refuse("is a struct, list or map, for which other engines cannot read a default");
  }
}

void CheckPartitionName(const PartitionField& field, FieldId column_id, const std::string& path) {
  if (field.name != path || field.source_id == column_id) return;
  Fail(ErrorKind::kUsage, "{} cannot name both a column and a partition field of another column, even a former one",
       Quote(path));
}

}  // namespace

const Field& RequireColumn(const Schema& schema, std::string_view path) {
  const Field* field = schema.FindField(path);
  if (field == nullptr) Fail(ErrorKind::kUsage, "there is no column {}", Quote(path));
  return *field;
}

void CheckNewColumns(const Schema& before, const Schema& after, std::span<const PartitionSpec> specs) {
  ValidateFields(after.fields);
  ColumnPaths old_paths = PathsOf(before);
  const ColumnPaths paths = PathsOf(after);
  std::map<std::string, int> uses;
  for (const std::string& path : paths | std::views::values) ++uses[FoldName(path)];
  ForEachField(after.fields, [&](const Field& field) {
    const std::string& path = paths.at(field.id);
    const Field* old = before.FindField(field.id);
    if (old == nullptr || old->name != field.name || old->write_default != field.write_default) {
      CheckNewColumn(field, path);
    }
    if (old_paths[field.id] == path) return;
    if (uses[FoldName(path)] > 1) Fail(ErrorKind::kUsage, "there is a column named like {} already", Quote(path));
    for (const PartitionSpec& spec : specs) {
      for (const PartitionField& partition : spec.fields) CheckPartitionName(partition, field.id, path);
    }
  });
}

void CheckPartitionNames(const Schema& schema, const PartitionSpec& spec) {
  for (const auto& [id, path] : PathsOf(schema)) {
    for (const PartitionField& field : spec.fields) CheckPartitionName(field, id, path);
  }
}

void CheckDroppedColumns(const Attempt& attempt, const Schema& after) {
  const TableMetadata& table = attempt.metadata();
  ColumnPaths dropped = PathsOf(table.schema());
  ForEachField(after.fields, [&](const Field& field) { dropped.erase(field.id); });
  if (dropped.empty()) return;
  const auto need = [&](FieldId id, std::string_view reason) {
    if (dropped.contains(id)) Fail(ErrorKind::kUsage, "cannot drop {}: {}", Quote(dropped.at(id)), reason);
  };
  const auto need_sources = [&](const PartitionSpec& spec, std::string_view reason) {
    for (const PartitionField& field : spec.fields) {
      if (field.transform.kind != TransformKind::kVoid) need(field.source_id, reason);
    }
  };
  for (const FieldId id : after.identifier_field_ids) need(id, "it is part of the table's key");
  for (const SortField& field : table.sort_order().fields) need(field.source_id, "the table is sorted by it");
  need_sources(table.spec(), "the table is partitioned by it");

  const auto has_deletes = [&](const ManifestFile& manifest) {
    if (manifest.added_files != 0 || manifest.existing_files != 0) {
      need_sources(table.SpecById(manifest.spec_id), "some files are still partitioned by it. Rewrite them first");
    }
    return manifest.content == ManifestContent::kDeletes;
  };
  for (const auto& [name, ref] : table.refs) {
    if (ref.is_tag) continue;  // A tag is read with the schema of its snapshot.
    ForEachLiveFile(attempt, table.Head(name), has_deletes, [&](const ManifestEntry& entry) {
      for (const FieldId id : entry.file.equality_ids) need(id, "equality deletes use it. Rewrite the table first");
    });
  }
}

}  // namespace calve
