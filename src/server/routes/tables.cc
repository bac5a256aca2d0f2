#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "server/routes/routes.h"
#include "server/routes/table_replies.h"
#include "spec/codec/json.h"
#include "table/commit/upkeep_property.h"
#include "table/drop.h"

namespace calve {
namespace {

// The ids in a request only tie its parts together: Spark's start at 0.
void RenumberDefinition(TableDefinition& table) {
  std::vector<FieldId> given;
  ForEachField(table.schema.fields, [&](const Field& field) { given.push_back(field.id); });
  AssignFreshIds(table.schema.fields, 0);
  std::map<FieldId, FieldId> fresh;
  ForEachField(table.schema.fields, [&](const Field& field) { fresh.emplace(given[fresh.size()], field.id); });
  const auto renumber = [&](FieldId& id) {
    if (!fresh.contains(id)) Fail(ErrorKind::kInvalid, "the schema has no field with the id {}", id);
    id = fresh.at(id);
  };
  const auto renumber_sources = [&](auto& field) {
    renumber(field.source_id);
    for (FieldId& id : field.source_ids) renumber(id);
  };
  for (FieldId& id : table.schema.identifier_field_ids) renumber(id);
  for (SortField& field : table.sort_order.fields) renumber_sources(field);
  for (FieldId next = kFirstPartitionFieldId; PartitionField& field : table.spec.fields) {
    renumber_sources(field);
    field.field_id = next++;
  }
}

TableDefinition DefinitionOf(const Call& call, const JsonView& json) {
  TableDefinition table{.schema = ReadSchemaJson(json.Get("schema")),
                        .properties = ReadPropertiesMember(json, "properties")};
  if (const auto spec = json.Find("partition-spec")) table.spec.fields = ReadPartitionFieldsJson(spec->Get("fields"));
  if (const auto order = json.Find("write-order")) table.sort_order = ReadSortOrderJson(*order);
  RenumberDefinition(table);
  if (call.service.upkeep && GetBoolean(table.properties, kUpkeepProperty, true)) {
    table.properties.emplace(kUpkeepProperty, "true");
    table.properties.emplace("write.metadata.delete-after-commit.enabled", "true");
  }
  return table;
}

TableVersion RequireTable(const Call& call, const TableName& name) {
  std::optional<TableVersion> table = call.catalog().Current(name);
  if (!table) RefuseNoTable(name);
  return *std::move(table);
}

TableVersion WithOnlyReferencedSnapshots(TableVersion table) {
  auto metadata = std::make_shared<TableMetadata>(*table.metadata);
  std::set<SnapshotId> heads;
  for (const auto& [name, ref] : metadata->refs) heads.insert(ref.snapshot_id);
  std::erase_if(metadata->snapshots, [&](const auto& snapshot) { return !heads.contains(snapshot->id); });
  table.metadata = std::move(metadata);
  return table;
}

bool IsSet(const JsonView& json, std::string_view key) {
  return json.Find(key).transform(&JsonView::Bool).value_or(false);
}

}  // namespace

OutgoingResponse route::CreateTable(const Call& call) {
  const auto body = call.Json();
  const JsonView json = body->root();
  const TableName name = NameIn(call.name.space, json.Get("name").String());
  const TableDefinition definition = DefinitionOf(call, json);
  RequireFreeName(call, name, EntryKind::kTable);

  const TableSite site = call.catalog().SiteFor(name);
  std::string location = json.StringOrEmpty("location");
  while (location.size() > 1 && location.ends_with('/')) location.pop_back();
  std::vector<Update> updates =
      CreationUpdates(definition, site.uuid.empty() ? call.service.runtime.random->Uuid() : site.uuid,
                      location.empty() ? site.location : location);
  if (IsSet(json, "stage-create")) {
    call.catalog().AdmissionFor(name.space, "", call.may_place_anywhere()).AdmitUpdates(updates, {}, nullptr);
    const int64_t now_ms = call.service.runtime.clock->WallMillis();
    return TableResponse(call, {.metadata = std::make_shared<TableMetadata>(ApplyUpdates({}, updates, now_ms))});
  }
  const ClientCommit commit{.name = name,
                            .request = {.requirements = {require::Absent{}}, .updates = std::move(updates)},
                            .may_place_anywhere = call.may_place_anywhere()};
  TableVersion table = CommitOrRefuse(call, {&commit, 1}, fault::kExists);
  return ChangedTableResponse(call, [&] { return table; });
}

OutgoingResponse route::RegisterTable(const Call& call) {
  const auto body = call.Json();
  const TableName name = NameIn(call.name.space, body->root().Get("name").String());
  const std::string location(body->root().Get("metadata-location").String());
  if (IsSet(body->root(), "overwrite") && call.catalog().Current(name)) {
    RefuseWith(fault::kUnsupported, "Calve cannot register over a table in one step. Drop {} first", ToString(name));
  }
  RequireFreeName(call, name, EntryKind::kTable);

  Admission admission = call.catalog().AdmissionFor(name.space, "", call.may_place_anywhere());
  admission.AdmitFile("the metadata file", location);
  admission.AdmitFolder("the metadata folder", ParentOf(location));
  admission.AdmitTable(ParseTableMetadata(call.catalog().ReadMetadataFile(location, admission.area()), location));
  call.catalog().RegisterTable(name, location);
  call.NoteChange(name);
  return ChangedTableResponse(call, [&] { return RequireTable(call, name); });
}

OutgoingResponse route::LoadTable(const Call& call) {
  const std::string snapshots = ToLower(GetString(call.request.query, "snapshots", "all"));
  if (snapshots != "all" && snapshots != "refs") {
    RefuseWith(fault::kBadRequest, "snapshots must be all or refs, not {}", Quote(snapshots));
  }
  const TableVersion table = RequireTable(call, call.name);
  std::string tag = EntityTag(table);
  if (snapshots == "refs") tag.insert(tag.size() - 1, "-refs");
  OutgoingResponse response{.status = 304};
  if (call.Header("if-none-match") != tag) {
    response = TableResponse(call, snapshots == "refs" ? WithOnlyReferencedSnapshots(table) : table);
  }
  response.headers["ETag"] = tag;
  return response;
}

OutgoingResponse route::TableExists(const Call& call) {
  RequireTable(call, call.name);
  return NoContent();
}

OutgoingResponse route::DropTable(const Call& call) {
  const std::string purge = ToLower(GetString(call.request.query, "purgeRequested", "false"));
  if (purge != "true" && purge != "false") {
    RefuseWith(fault::kBadRequest, "purgeRequested must be true or false, not {}", Quote(purge));
  }
  const std::scoped_lock turn(call.catalog().TurnOf(call.name));
  if (purge == "true") {
    RequireTable(call, call.name);
    calve::DropTable(call.catalog(), call.name, /*purge=*/true);
  } else if (!call.catalog().DropTable(call.name)) {
    RefuseNoTable(call.name);
  }
  call.NoteChange(call.name);
  return NoContent();
}

// Calve has no use for engines' reports.
OutgoingResponse route::ReportMetrics(const Call& call) {
  call.Json()->root().Get("report-type").String();
  RequireTable(call, call.name);
  return NoContent();
}

}  // namespace calve
