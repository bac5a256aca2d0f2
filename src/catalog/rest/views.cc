#include "catalog/rest/views.h"

#include <algorithm>
#include <utility>

#include "catalog/names.h"
#include "spec/codec/json.h"
#include "spec/view/view_json.h"

namespace calve {
namespace {

std::string ViewCreationJson(const TableName& name, const ViewMetadata& view) {
  JsonWriter out;
  WriteSchemaJson(out.BeginObject().Member("name", name.name).Key("schema"), view.schema());
  WriteViewVersionJson(out.Key("view-version"), view.version());
  WritePropertiesMember(out, "properties", view.properties);
  return out.EndObject().Finish();
}

// A schema or version that the view has already is selected by its id, for the reason given in commit_json.cc.
std::string ViewReplacementJson(const TableName& name, const ViewMetadata& base, const ViewMetadata& next,
                                const Properties& properties) {
  JsonWriter out;
  WriteIdentifierJson(out.BeginObject().Key("identifier"), name);
  out.Key("requirements").BeginArray().BeginObject().Member("type", "assert-view-uuid").Member("uuid", base.uuid);
  out.EndObject().EndArray().Key("updates").BeginArray();
  const auto action = [&](std::string_view kind) -> JsonWriter& { return out.BeginObject().Member("action", kind); };
  WritePropertiesMember(action("set-properties"), "updates", properties);
  out.EndObject();
  const auto is_removed = [&](const auto& entry) { return !next.properties.contains(entry.first); };
  if (std::ranges::any_of(base.properties, is_removed)) {
    action("remove-properties").Key("removals").BeginArray();
    for (const auto& entry : base.properties) {
      if (is_removed(entry)) out.String(entry.first);
    }
    out.EndArray().EndObject();
  }
  ViewVersion version = next.version();
  if (!std::ranges::contains(base.schemas, version.schema_id, &Schema::id)) {
    WriteSchemaJson(action("add-schema").Key("schema"), next.schema());
    out.EndObject();
    version.schema_id = kLastAdded;
  }
  if (!std::ranges::contains(base.versions, version.id, &ViewVersion::id)) {
    WriteViewVersionJson(action("add-view-version").Key("view-version"), version);
    out.EndObject();
    version.id = kLastAdded;
  }
  action("set-current-view-version").Member("view-version-id", version.id).EndObject();
  return out.EndArray().EndObject().Finish();
}

[[noreturn]] void FailViewMovedOn(const TableName& name) {
  Fail(ErrorKind::kConflict, "the view {} has been changed or dropped by another writer", ToString(name));
}

}  // namespace

std::optional<StoredView> LoadRestView(RestSession& session, const TableName& name) {
  if (name.space.empty() || !session.Offers("GET /namespaces/{namespace}/views/{view}")) return std::nullopt;
  const ServiceReply reply = session.Send({.path = session.PathOf(name, "views")});
  if (SaysAbsent(reply)) return std::nullopt;
  return reply.ReadJson([](const JsonView& result) {
    StoredView view{.metadata_location = std::string(result.Get("metadata-location").String())};
    view.metadata =
        std::make_shared<ViewMetadata>(ParseViewMetadata(result.Get("metadata").Text(), view.metadata_location));
    return view;
  });
}

void PutRestView(RestSession& session, const TableName& name, const StoredView* base, const ViewVersion& version,
                 const Schema& schema, const Properties& properties) {
  // The server chooses a new view's UUID and location.
  ViewMetadata next = base != nullptr ? *base->metadata : ViewMetadata{.uuid = "new", .location = "new"};
  for (const auto& [key, value] : properties) next.properties[key] = value;
  next = WithCurrentVersion(std::move(next), version, schema);

  ServiceCall call{.method = "POST", .path = session.PathOf(name, "views")};
  bool is_unchanged = false;
  if (base == nullptr) {
    call.path = std::string(ParentOf(call.path));
    call.json = ViewCreationJson(name, next);
  } else {
    // The protocol can require only the UUID, so a replacement between this look and the commit goes unnoticed.
    const std::optional<StoredView> now = LoadRestView(session, name);
    if (!now || now->metadata_location != base->metadata_location) FailViewMovedOn(name);
    is_unchanged = next.properties == now->metadata->properties;
    call.json = ViewReplacementJson(name, *now->metadata, next, properties);
  }
  const ServiceReply reply = session.Send(call);
  if (reply.in_doubt) {
    ConfirmChange(Format("the view {} was stored", ToString(name)), reply.cause, [&] {
      const std::optional<StoredView> now = LoadRestView(session, name);
      return now && (base == nullptr || now->metadata_location != base->metadata_location || is_unchanged) &&
             now->metadata->version().representations == version.representations &&
             std::ranges::includes(now->metadata->properties, properties);
    });
    return;
  }
  if (base != nullptr && (reply.status == 409 || SaysAbsent(reply))) FailViewMovedOn(name);
  if (reply.status == 409) FailNameTaken(name);
  if (SaysAbsent(reply)) FailNoNamespace(name.space);
  reply.Check();
}

}  // namespace calve
