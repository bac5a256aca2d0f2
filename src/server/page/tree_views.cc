// One level of a snapshot's tree at a time. A manifest or an entry is named by its place in the level above.

#include <vector>

#include "base/error.h"
#include "server/page/views.h"
#include "spec/value_codec.h"
#include "table/inspect/readable_metrics.h"
#include "table/scan/whole_list.h"
#include "table/snapshot_files.h"

namespace calve {
namespace {

template <typename Number>
ResultRow NumberOrNull(const std::optional<Number>& number) {
  return number ? ResultRow(*number) : ResultRow();
}

std::vector<ManifestFile> ManifestsOrNone(const Table& table, const Snapshot* snapshot) {
  return snapshot != nullptr ? LoadWholeManifestList(table, *snapshot) : std::vector<ManifestFile>();
}

ManifestFile RequestedManifest(const ViewRequest& request) {
  const size_t index = request.Index("manifest");
  const std::vector<ManifestFile> manifests = ManifestsOrNone(request.table, request.ChosenOrCurrent());
  if (index >= manifests.size()) {
    Fail(ErrorKind::kNotFound, "there is no manifest {}: that snapshot of {} has {}", index, request.table.Label(),
         Plural(std::ssize(manifests), "manifest"));
  }
  return manifests[index];
}

std::string_view EntryKind(const DataFile& file) {
  if (file.content == FileContent::kData) return "data";
  if (file.content == FileContent::kEqualityDeletes) return "equality deletes";
  return file.is_deletion_vector() ? "deletion vector" : "position deletes";
}

ResultRow EntryRow(const ManifestEntry& entry, const PartitionSpec& spec, const std::vector<Field>& partition_type) {
  const DataFile& file = entry.file;
  std::vector<std::string> partition;
  for (size_t at = 0; at < spec.fields.size(); ++at) {
    const PartitionField& field = spec.fields[at];
    if (field.transform.kind == TransformKind::kVoid) continue;
    partition.push_back(Format(
        "{}={}", field.name, PartitionValueText(field.transform.kind, partition_type[at].type, file.partition.at(at))));
  }
  const std::string_view live_status = entry.status == EntryStatus::kAdded ? "added" : "existing";
  return {{"status", entry.is_live() ? live_status : "deleted"},
          {"content", EntryKind(file)},
          {"location", file.location},
          {"format", ToString(file.format)},
          {"partition", Join(partition, ", ")},
          {"records", file.record_count},
          {"bytes", file.content_size.value_or(file.file_size)},
          {"snapshot_id", NumberOrNull(entry.snapshot_id)},
          {"sequence_number", NumberOrNull(entry.sequence_number)},
          {"referenced_data_file", file.referenced_data_file}};
}

// `metrics` is one column's part of `readable_metrics`.
ResultRow MetricsRow(const Field& column, const Cell& metrics) {
  ResultRow row = {{"column", column.name}};
  for (size_t at = 0; at < metrics.parts.size(); ++at) {
    const Field& field = column.type.fields[at];
    const Value& value = metrics.parts[at].value;
    if (IsNull(value)) {
      row[field.name] = nullptr;
    } else if (field.name.ends_with("_bound")) {
      row[field.name] = ToText(field.type, value);
    } else {
      row[field.name] = std::get<int64_t>(value);
    }
  }
  return row;
}

}  // namespace

ResultRow ManifestsView(const ViewRequest& request) {
  const Snapshot* snapshot = request.ChosenOrCurrent();
  const std::vector<ManifestFile> manifests = ManifestsOrNone(request.table, snapshot);
  ResultRow answer = request.Window().Of(manifests.size(), [&](size_t at) -> ResultRow {
    const ManifestFile& manifest = manifests[at];
    return {{"location", manifest.location},
            {"content", manifest.content == ManifestContent::kData ? "data" : "deletes"},
            {"bytes", manifest.length},
            {"spec_id", manifest.spec_id},
            {"added_snapshot_id", manifest.added_snapshot_id},
            {"added_files", NumberOrNull(manifest.added_files)},
            {"existing_files", NumberOrNull(manifest.existing_files)},
            {"deleted_files", NumberOrNull(manifest.deleted_files)}};
  });
  answer["metadata_location"] = request.table.version().metadata_location;
  answer["snapshot_id"] = snapshot != nullptr ? ResultRow(snapshot->id) : ResultRow();
  answer["manifest_list"] = snapshot != nullptr ? snapshot->manifest_list : "";
  return answer;
}

ResultRow EntriesView(const ViewRequest& request) {
  const TableMetadata& metadata = request.table.metadata();
  const ViewWindow window = request.Window();
  const ManifestFile manifest = RequestedManifest(request);
  const PartitionSpec& spec = metadata.SpecById(manifest.spec_id);
  const std::vector<Field> partition_type = metadata.PartitionTypeOf(spec);
  std::vector<ResultRow> rows;
  size_t total = 0;
  const auto visit = [&](const ManifestEntry& entry) {
    if (window.Holds(total++)) rows.push_back(EntryRow(entry, spec, partition_type));
  };
  LoadManifest(request.table.storage(), metadata, manifest, visit, {.metric_fields = std::vector<FieldId>()});
  return window.Of(total, [&](size_t at) { return std::move(rows[at - window.offset]); });
}

ResultRow MetricsView(const ViewRequest& request) {
  const size_t index = request.Index("entry");
  const ManifestFile manifest = RequestedManifest(request);
  std::optional<DataFile> file;
  size_t total = 0;
  LoadManifest(request.table.storage(), request.table.metadata(), manifest, [&](ManifestEntry& entry) {
    if (total++ == index) file = std::move(entry.file);
  });
  if (!file) Fail(ErrorKind::kNotFound, "there is no entry {}: {} has {}", index, manifest.location, total);

  const auto readable = ReadableMetricsColumn(*ChooseSnapshot(request.table, request.Choice()).schema);
  const Cell columns = readable ? readable->cell(*file) : Cell{};
  return request.Window().Of(columns.parts.size(),
                             [&](size_t at) { return MetricsRow(readable->field.type.fields[at], columns.parts[at]); });
}

}  // namespace calve
