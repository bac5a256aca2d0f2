#include <algorithm>
#include <functional>

#include "server/routes/routes.h"
#include "spec/codec/json.h"

namespace calve {
namespace {

OutgoingResponse NamespaceResponse(const Namespace& space, const Properties& properties) {
  JsonWriter out;
  WritePropertiesMember(out.BeginObject().ArrayMember("namespace", space, std::mem_fn(&JsonWriter::String)),
                        "properties", properties);
  return JsonResponse(out.EndObject().Finish());
}

// A namespace's location is where its tables go, and so what its writers can reach.
void AdmitNamespaceLocation(const Call& call, const Namespace& space, const Properties& properties) {
  if (!properties.contains("location")) return;
  call.catalog()
      .AdmissionFor(space, "", call.may_place_anywhere())
      .AdmitFolder("the location", GetString(properties, "location"));
}

bool KeepsNamespaceProperties(const Call& call, const Namespace& space) {
  try {
    call.catalog().UpdateNamespaceProperties(space, {}, {});
    return true;
  } catch (const Error& error) {
    return error.kind() != ErrorKind::kUsage;
  }
}

}  // namespace

OutgoingResponse route::CreateNamespace(const Call& call) {
  const auto body = call.Json();
  const Namespace space = NamespaceFromJson(body->root().Get("namespace"));
  call.client->Require(Right::kAdmin, space);
  const Properties properties = ReadPropertiesMember(body->root(), "properties");
  AdmitNamespaceLocation(call, space, properties);
  if (!call.catalog().CreateNamespace(space)) {
    RefuseWith(fault::kExists, "Namespace already exists: {}", NamespaceToString(space));
  }
  try {
    if (!properties.empty()) call.catalog().UpdateNamespaceProperties(space, properties, {});
  } catch (const Error&) {
    // Spark gives every namespace an owner. The protocol lets a catalog without properties leave them out.
    if (properties.contains("location") || KeepsNamespaceProperties(call, space)) {
      call.catalog().DropNamespace(space);
      throw;
    }
  }
  return NamespaceResponse(space, RequireNamespace(call, space));
}

OutgoingResponse route::LoadNamespace(const Call& call) {
  return NamespaceResponse(call.name.space, RequireNamespace(call, call.name.space));
}

OutgoingResponse route::NamespaceExists(const Call& call) {
  RequireNamespace(call, call.name.space);
  return NoContent();
}

OutgoingResponse route::DropNamespace(const Call& call) {
  try {
    if (!call.catalog().DropNamespace(call.name.space)) RefuseNoNamespace(call.name.space);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kConflict) throw;
    throw RestRefusal(fault::kNotEmpty, error.what());
  }
  return NoContent();
}

OutgoingResponse route::UpdateNamespace(const Call& call) {
  const auto body = call.Json();
  const Properties set = ReadPropertiesMember(body->root(), "updates");
  const Properties before = RequireNamespace(call, call.name.space);
  std::vector<std::string> removed;
  std::vector<std::string> missing;
  for (const JsonView& item : body->root().ItemsOrEmpty("removals")) {
    const std::string_view key = item.String();
    if (set.contains(key)) RefuseWith(fault::kUnprocessable, "the property {} is both set and removed", Quote(key));
    (before.contains(key) ? removed : missing).emplace_back(key);
  }
  AdmitNamespaceLocation(call, call.name.space, set);
  call.catalog().UpdateNamespaceProperties(call.name.space, set, removed);

  JsonWriter out;
  out.BeginObject().ArrayMember("updated", set,
                                [](JsonWriter& array, const auto& entry) { array.String(entry.first); });
  out.ArrayMember("removed", removed, std::mem_fn(&JsonWriter::String));
  return JsonResponse(out.ArrayMember("missing", missing, std::mem_fn(&JsonWriter::String)).EndObject().Finish());
}

}  // namespace calve
