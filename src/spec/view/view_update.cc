#include "spec/view/view_update.h"

#include <algorithm>

#include "base/error.h"
#include "spec/codec/json.h"
#include "spec/update.h"
#include "spec/view/view_json.h"

namespace calve {
namespace {

void AddViewUpdate(ViewChange& change, const JsonView& json) {
  const std::string_view action = json.Get("action").String();
  if (action == "assign-uuid") {
    change.uuid = json.Get("uuid").String();
  } else if (action == "upgrade-format-version") {
    if (json.Get("format-version").Int() != 1) json.Reject("Calve knows only view format version 1");
  } else if (action == "set-location") {
    change.location = json.Get("location").String();
  } else if (action == "set-properties") {
    for (const auto& [key, value] : json.Get("updates").Members()) change.set[std::string(key)] = value.String();
  } else if (action == "remove-properties") {
    for (const JsonView& key : json.Get("removals").Items())
      change.set.erase(change.removed.emplace_back(key.String()));
  } else if (action == "add-schema") {
    change.schemas.push_back(ReadSchemaJson(json.Get("schema")));
  } else if (action == "add-view-version") {
    if (change.version) json.Reject("Calve takes one new version of a view in a commit");
    change.version = ReadViewVersionJson(json.Get("view-version"));
  } else if (action == "set-current-view-version") {
    change.current_version_id = json.Get("view-version-id").Int();
  } else {
    json.Get("action").Reject(Format("Calve does not know the update {}", Quote(action)));
  }
}

// The client's id for a schema that it adds may since have gone to another.
Schema SchemaOfNewVersion(const ViewMetadata& view, const ViewChange& change, int32_t id) {
  if (id == kLastAdded && !change.schemas.empty()) return change.schemas.back();
  const auto added = std::ranges::find(change.schemas, id, &Schema::id);
  return added != change.schemas.end() ? *added : view.SchemaById(id);
}

}  // namespace

ViewChange ReadViewChangeJson(const JsonView& updates) {
  ViewChange change;
  for (const JsonView& item : updates.Items()) AddViewUpdate(change, item);
  return change;
}

ViewMetadata ApplyViewChange(ViewMetadata view, const ViewChange& change, int64_t now_ms) {
  if (change.uuid && ToLower(*change.uuid) != ToLower(view.uuid)) {
    Fail(ErrorKind::kInvalid, "the UUID of a view cannot change");
  }
  if (change.location) view.location = *change.location;
  for (const std::string& key : change.removed) view.properties.erase(key);
  for (const auto& [key, value] : change.set) view.properties[key] = value;

  if (change.version) {
    if (change.current_version_id != kLastAdded && change.current_version_id != change.version->id) {
      Fail(ErrorKind::kInvalid, "a commit that adds a version of a view must make it current");
    }
    Schema schema = SchemaOfNewVersion(view, change, change.version->schema_id);
    return WithCurrentVersion(std::move(view), *change.version, std::move(schema));
  }
  ViewVersion version = view.VersionById(change.current_version_id.value_or(view.current_version_id));
  version.timestamp_ms = now_ms;  // For the log. The stored version keeps its own.
  Schema schema = view.SchemaById(version.schema_id);
  return WithCurrentVersion(std::move(view), std::move(version), std::move(schema));
}

}  // namespace calve
