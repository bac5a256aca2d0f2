#include <algorithm>
#include <mutex>
#include <set>
#include <utility>

#include "catalog/file_catalog.h"
#include "server/routes/routes.h"
#include "spec/codec/json.h"
#include "spec/view/view_json.h"
#include "spec/view/view_update.h"

namespace calve {
namespace {

OutgoingResponse ViewResponse(const StoredView& view) {
  JsonWriter out;
  out.BeginObject().Member("metadata-location", view.metadata_location);
  out.Key("metadata").Raw(SerializeViewMetadata(*view.metadata));
  return JsonResponse(out.Key("config").BeginObject().EndObject().EndObject().Finish());
}

StoredView RequireView(const Call& call, const TableName& name) {
  std::optional<StoredView> view = call.catalog().LoadView(name);
  if (!view) RefuseNoView(name);
  return *std::move(view);
}

// Another REST catalog places its views itself, and Calve's client for it only adds properties.
StoredView PassViewOn(const Call& call, const TableName& name, const StoredView* base, const ViewMetadata& next,
                      bool is_placed) {
  const auto is_removed = [&](const auto& entry) { return !next.properties.contains(entry.first); };
  if (is_placed || (base != nullptr && std::ranges::any_of(base->metadata->properties, is_removed))) {
    RefuseWith(fault::kUnsupported, "Calve cannot pass on a view's location, or the removal of its properties, to {}",
               call.catalog().Describe());
  }
  call.catalog().PutView(name, base, next.version(), next.schema(), next.properties);
  try {
    return RequireView(call, name);
  } catch (const Error& error) {
    RefuseWith(fault::kOutcomeUnknown, "the change was made, but the view cannot be shown: {}", error.what());
  }
}

// `is_placed` if the client has chosen the location.
StoredView StoreAdmittedView(const Call& call, const TableName& name, const StoredView* base, ViewMetadata next,
                             bool is_placed) {
  Admission admission = call.catalog().AdmissionFor(name.space, base != nullptr ? base->metadata_location : "",
                                                    call.may_place_anywhere());
  if (is_placed || base == nullptr) admission.AdmitFolder("the location", next.location);
  admission.AdmitProperties(next.properties, base != nullptr ? base->metadata->properties : Properties());
  admission.CheckMetadataFolder(next.location, next.properties);
  FileCatalog* files = call.catalog().files();
  return files != nullptr ? files->StoreView(name, base, std::move(next))
                          : PassViewOn(call, name, base, next, is_placed);
}

// Iceberg's client leaves this to the server for a new view, and its callers expect what its other catalogs throw.
void RefuseRepeatedDialect(const ViewVersion& version) {
  std::set<std::string> dialects;
  for (const ViewRepresentation& query : version.representations) {
    if (!query.unknown_json.empty() || dialects.insert(ToLower(query.dialect)).second) continue;
    RefuseWith(fault::kIllegalArgument, "Invalid view version: Cannot add multiple queries for dialect {}",
               query.dialect);
  }
}

void CheckViewRequirements(const JsonView& json, const ViewMetadata& view) {
  for (const JsonView& requirement : json.ItemsOrEmpty("requirements")) {
    const JsonView type = requirement.Get("type");
    if (type.String() != "assert-view-uuid") {
      type.Reject(Format("Calve does not know the requirement {}", Quote(type.String())));
    }
    if (ToLower(requirement.Get("uuid").String()) != ToLower(view.uuid)) {
      RefuseWith(fault::kCommitFailed, "Requirement failed: view UUID does not match: it has been replaced");
    }
  }
}

}  // namespace

OutgoingResponse route::CreateView(const Call& call) {
  const auto body = call.Json();
  const JsonView json = body->root();
  const TableName name = NameIn(call.name.space, json.Get("name").String());
  ViewVersion version = ReadViewVersionJson(json.Get("view-version"));
  Schema schema = ReadSchemaJson(json.Get("schema"));
  RefuseRepeatedDialect(version);
  RequireFreeName(call, name, EntryKind::kView);

  const std::string usual = call.catalog().SiteFor(name).location;
  const std::string given = json.StringOrEmpty("location");
  ViewMetadata view{.uuid = call.service.runtime.random->Uuid(),
                    .location = given.empty() ? usual : given,
                    .properties = ReadPropertiesMember(json, "properties")};
  view = WithCurrentVersion(std::move(view), std::move(version), std::move(schema));
  return ViewResponse(StoreAdmittedView(call, name, nullptr, std::move(view), !given.empty()));
}

OutgoingResponse route::RegisterView(const Call& call) {
  const auto body = call.Json();
  const TableName name = NameIn(call.name.space, body->root().Get("name").String());
  const std::string location(body->root().Get("metadata-location").String());
  RequireFreeName(call, name, EntryKind::kView);

  Admission admission = call.catalog().AdmissionFor(name.space, "", call.may_place_anywhere());
  admission.AdmitFile("the metadata file", location);
  admission.AdmitFolder("the metadata folder", ParentOf(location));
  const std::string bytes = call.catalog().ReadMetadataFile(location, admission.area());
  const StoredView view{.metadata_location = location,
                        .metadata = std::make_shared<ViewMetadata>(ParseViewMetadata(bytes, location))};
  admission.AdmitFolder("the location", view.metadata->location);
  admission.AdmitProperties(view.metadata->properties);
  call.catalog().files()->RegisterView(name, view);
  return ViewResponse(view);
}

OutgoingResponse route::LoadView(const Call& call) { return ViewResponse(RequireView(call, call.name)); }

OutgoingResponse route::ViewExists(const Call& call) {
  RequireView(call, call.name);
  return NoContent();
}

OutgoingResponse route::CommitView(const Call& call) {
  const auto body = call.Json();
  const ViewChange change = ReadViewChangeJson(body->root().Get("updates"));
  const std::scoped_lock turn(call.catalog().TurnOf(call.name));
  const StoredView base = RequireView(call, call.name);
  CheckViewRequirements(body->root(), *base.metadata);
  ViewMetadata next = ApplyViewChange(*base.metadata, change, call.service.runtime.clock->WallMillis());
  const bool moves = next.location != base.metadata->location;
  return ViewResponse(StoreAdmittedView(call, call.name, &base, std::move(next), moves));
}

OutgoingResponse route::DropView(const Call& call) {
  if (!call.catalog().DropView(call.name)) RefuseNoView(call.name);
  return NoContent();
}

}  // namespace calve
