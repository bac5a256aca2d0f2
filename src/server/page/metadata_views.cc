// The views that need nothing but the metadata file.

#include <algorithm>
#include <map>
#include <vector>

#include "base/error.h"
#include "server/page/views.h"
#include "spec/ddl_tokens.h"
#include "spec/value_codec.h"
#include "stream/report/table_report.h"
#include "table/commit/carried_progress.h"

namespace calve {
namespace {

constexpr size_t kMaxTimelinePoints = 400;
constexpr size_t kMaxOverviewRefs = 1000;

struct NestedField {
  const Field* field;
  int depth;
};

void FlattenFields(const std::vector<Field>& fields, int depth, std::vector<NestedField>& flat) {
  for (const Field& field : fields) {
    flat.push_back({.field = &field, .depth = depth});
    FlattenFields(field.type.fields, depth + 1, flat);
  }
}

ResultRow DefaultText(const Field& field) {
  if (IsNull(field.write_default)) return {};
  return field.type.is_nested() ? std::get<std::string>(field.write_default) : ToText(field.type, field.write_default);
}

std::string SortOrderText(const TableMetadata& table) {
  std::vector<std::string> terms;
  terms.reserve(table.sort_order().fields.size());
  for (const SortField& field : table.sort_order().fields) {
    terms.push_back(Format("{} {}", DescribePartitionTerm(field.transform, table.schema().NameOf(field.source_id)),
                           field.ascending ? "ASC" : "DESC"));
  }
  return Join(terms, ", ");
}

}  // namespace

ResultRow OverviewView(const ViewRequest& request) {
  const TableMetadata& metadata = request.table.metadata();
  ResultRow refs = ResultRow::array();
  for (const bool tags : {false, true}) {
    for (const auto& [name, ref] : metadata.refs) {
      if (ref.is_tag != tags || refs.size() == kMaxOverviewRefs) continue;
      refs.push_back({{"name", name}, {"type", tags ? "tag" : "branch"}, {"snapshot_id", ref.snapshot_id}});
    }
  }
  ResultRow overview = TableFacts(request.table);
  overview["sort_order"] = SortOrderText(metadata);
  overview["ref_count"] = metadata.refs.size();
  overview["refs"] = std::move(refs);
  overview["properties"] = ReportedProperties(metadata);
  return overview;
}

ResultRow SchemaView(const ViewRequest& request) {
  const TableMetadata& metadata = request.table.metadata();
  std::vector<int64_t> ids;
  ids.reserve(metadata.schemas.size());
  for (const auto& schema : metadata.schemas) ids.push_back(schema->id);
  const int64_t id = request.Number("id").value_or(metadata.current_schema_id);
  if (!std::ranges::contains(ids, id)) Fail(ErrorKind::kNotFound, "{} has no schema {}", request.table.Label(), id);

  const Schema& schema = metadata.SchemaById(static_cast<int32_t>(id));
  std::vector<NestedField> flat;
  FlattenFields(schema.fields, 0, flat);
  ResultRow answer = request.Window().Of(flat.size(), [&](size_t at) -> ResultRow {
    const Field& field = *flat[at].field;
    return {{"id", field.id},
            {"depth", flat[at].depth},
            {"name", field.name},
            {"type", field.type.is_nested() ? std::string(ToString(field.type.id)) : ToString(field.type)},
            {"required", field.required},
            {"key", std::ranges::contains(schema.identifier_field_ids, field.id)},
            {"default", DefaultText(field)},
            {"doc", field.doc}};
  });
  answer["id"] = id;
  answer["current_id"] = metadata.current_schema_id;
  answer["ids"] = ids;
  return answer;
}

ResultRow SnapshotsView(const ViewRequest& request) {
  const TableMetadata& metadata = request.table.metadata();
  const auto snapshots = SnapshotsInOrder(metadata);
  return request.Window().Of(snapshots.size(), [&](size_t at) {
    ResultRow row = HistoryRow(metadata, *snapshots[snapshots.size() - 1 - at]);
    row["summary"].erase(std::string(kProgressKey));  // The streams view has it in a form to read.
    return row;
  });
}

// The current snapshot and its ancestors, oldest first: all of them, or an even sample with the first and the last.
ResultRow TimelineView(const ViewRequest& request) {
  const TableMetadata& metadata = request.table.metadata();
  std::map<SnapshotId, const Snapshot*> unseen;
  for (const auto& snapshot : metadata.snapshots) unseen.emplace(snapshot->id, snapshot.get());
  std::vector<const Snapshot*> line;
  std::optional<SnapshotId> next;
  if (metadata.Head() != nullptr) next = metadata.Head()->id;
  while (next && unseen.contains(*next)) {
    line.push_back(unseen.extract(*next).mapped());
    next = line.back()->parent_id;
  }
  std::ranges::reverse(line);

  const size_t count = std::min(line.size(), kMaxTimelinePoints);
  ResultRow points = ResultRow::array();
  for (size_t at = 0; at < count; ++at) {
    const Snapshot& snapshot = *line[at == 0 ? 0 : at * (line.size() - 1) / (count - 1)];
    points.push_back({{"snapshot_id", snapshot.id},
                      {"committed_at", TimeText(snapshot.timestamp_ms)},
                      {"operation", snapshot.operation ? ResultRow(ToString(*snapshot.operation)) : ResultRow()},
                      {"total_records", SummaryNumber(snapshot, "total-records")}});
  }
  return {{"total", line.size()}, {"items", std::move(points)}};
}

}  // namespace calve
