#include "maintenance/check/inventory.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "maintenance/check/rules.h"

namespace calve {
namespace {

// A manifest is taken again only if a list describes it in another way, as after an upgrade to version 3.
std::string DescriptionOf(const ManifestFile& m) {
  std::string text = Format("{} {} {} {} {} {} {}", m.location, m.length, m.spec_id, static_cast<int>(m.content),
                            m.sequence_number, m.min_sequence_number, m.added_snapshot_id);
  for (const auto& count : {m.added_files, m.existing_files, m.deleted_files})
    text += Format(" {}", count.value_or(-1));
  for (const auto& count : {m.added_rows, m.existing_rows, m.deleted_rows, m.first_row_id})
    text += Format(" {}", count.value_or(-1));
  if (!m.partitions) return text;
  for (const PartitionSummary& field : *m.partitions) {
    text += Format(" {} {} {} {}", field.contains_null, field.contains_nan.value_or(true), field.lower.value_or("-"),
                   field.upper.value_or("-"));
  }
  return text;
}

// A file is read again only if a manifest describes it in another way.
size_t HashOfDescription(const DataFile& file) {
  std::string text = Format("{} {} {}", file.record_count, file.spec_id, PartitionKey(file.partition));
  for (const ColumnMetrics& column : file.metrics) {
    text += Format(" {} {} {} {} {} {}", column.field_id, column.values.value_or(-1), column.nulls.value_or(-1),
                   column.nans.value_or(-1), column.lower.value_or("-"), column.upper.value_or("-"));
  }
  return std::hash<std::string>()(text);
}

const Schema& SchemaOfSnapshot(const TableMetadata& table, const Snapshot& snapshot) {
  const auto found =
      std::ranges::find_if(table.schemas, [&](const auto& schema) { return schema->id == snapshot.schema_id; });
  return found != table.schemas.end() ? **found : table.schema();
}

}  // namespace

const Inventory::Manifest& Inventory::Take(const Snapshot& snapshot, const ManifestFile& listed) {
  const auto [found, is_new] = manifests_.try_emplace(DescriptionOf(listed));
  Manifest& manifest = found->second;
  const Suspect suspect{&findings_, listed.location, snapshot.id};
  if (!is_new || !suspect.RequirePresent(table_.storage(), listed.length)) return manifest;

  std::vector<ManifestEntry> entries;
  ManifestReadOptions options;
  if (!deep_) options.metric_fields.emplace();
  manifest.was_read = suspect.Try(kUnreadableFileRule, [&] {
    const std::string bytes =
        table_.storage().ReadFile({.location = listed.location, .key_metadata = listed.key_metadata});
    ReadManifest(
        bytes, listed, table_.metadata(), [&](ManifestEntry& entry) { entries.push_back(std::move(entry)); }, options);
  });
  if (manifest.was_read) CheckEntries(table_.metadata(), listed, entries, suspect);
  std::erase_if(entries, [](const ManifestEntry& entry) { return !entry.is_live(); });
  for (const ManifestEntry& entry : entries) Admit(entry, suspect, manifest);
  if (deep_) ReadContents(snapshot, entries);
  return manifest;
}

Inventory::FileNumber Inventory::NumberOf(const std::string& location) {
  if (const auto found = numbers_.find(location); found != numbers_.end()) return found->second;
  files_.push_back({.location = location});
  return numbers_[files_.back().location] = static_cast<FileNumber>(files_.size() - 1);
}

void Inventory::Admit(const ManifestEntry& entry, const Suspect& suspect, Manifest& manifest) {
  const DataFile& named = entry.file;
  const FileNumber number = NumberOf(named.location);
  File& file = files_[number];
  if (file.size != named.file_size) {
    file.size = named.file_size;
    file.is_present = suspect.Other(named.location).RequirePresent(table_.storage(), named.file_size);
  }
  manifest.files.push_back({.number = named.is_deletion_vector() ? NumberOf(named.referenced_data_file) : number,
                            .content = named.content,
                            .is_vector = named.is_deletion_vector(),
                            .sequence_number = entry.sequence_number.value_or(0),
                            .rows = named.record_count});
  if (named.content != FileContent::kData) return;
  if (!file.rows) file.rows = named.record_count;
  if (!named.first_row_id || named.record_count <= 0) return;
  manifest.row_ids_end = std::max(manifest.row_ids_end, Int128{*named.first_row_id} + named.record_count);
  if (std::exchange(file.first_row_id, named.first_row_id) != named.first_row_id) {
    row_ids_.push_back({.first = *named.first_row_id, .count = named.record_count, .file = number});
  }
}

void Inventory::ReadContents(const Snapshot& snapshot, std::vector<ManifestEntry>& entries) {
  std::vector<const DataFile*> unread;
  for (ManifestEntry& entry : entries) {
    File& file = files_[NumberOf(entry.file.location)];
    if (!file.is_present) continue;
    if (entry.file.content == FileContent::kPositionDeletes) {
      const std::string key = Format("{}@{}", entry.file.location, entry.file.content_offset.value_or(0));
      position_deletes_.try_emplace(key, std::move(entry.file), snapshot.id);
    } else if (const size_t hash = HashOfDescription(entry.file); std::exchange(file.description, hash) != hash) {
      unread.push_back(&entry.file);
    }
  }
  const Schema& schema = SchemaOfSnapshot(table_.metadata(), snapshot);
  table_.runtime().executor->ParallelFor(unread.size(), [&](size_t at) {
    const Suspect suspect{&findings_, unread[at]->location, snapshot.id};
    suspect.Try(kUnreadableFileRule, [&] { CheckRows(table_, schema, *unread[at], suspect); });
  });
}

void Inventory::CheckRowIds() {
  std::ranges::sort(row_ids_);
  const RowIds* furthest = nullptr;
  const auto end_of = [](const RowIds& ids) { return Int128{ids.first} + ids.count; };
  for (const RowIds& ids : row_ids_) {
    if (furthest != nullptr && furthest->file != ids.file && ids.first < end_of(*furthest)) {
      Suspect{.findings = &findings_, .file = LocationOf(ids.file)}.Damage(
          "row-ids", Format("its row id {} also belongs to {}", ids.first, LocationOf(furthest->file)));
    }
    if (furthest == nullptr || end_of(ids) > end_of(*furthest)) furthest = &ids;
  }
}

void Inventory::Finish() {
  CheckRowIds();
  const RowsInFile rows_in = [this](const std::string& location) {
    const auto found = numbers_.find(location);
    return found != numbers_.end() ? files_[found->second].rows : std::nullopt;
  };
  std::vector<const std::pair<DataFile, SnapshotId>*> deletes;
  deletes.reserve(position_deletes_.size());
  for (const auto& entry : position_deletes_) deletes.push_back(&entry.second);
  table_.runtime().executor->ParallelFor(deletes.size(), [&](size_t at) {
    const Suspect suspect{&findings_, deletes[at]->first.location, deletes[at]->second};
    suspect.Try(kUnreadableFileRule, [&] { CheckPositions(table_, deletes[at]->first, rows_in, suspect); });
  });
}

int64_t Inventory::files() const {
  return std::ranges::count_if(files_, [](const File& file) { return file.size.has_value(); });
}

}  // namespace calve
