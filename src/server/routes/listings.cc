// The routes that list, and their paging.
#include <algorithm>
#include <functional>

#include "catalog/rest/session.h"
#include "server/routes/routes.h"

namespace calve {
namespace {

// For a client that asks for pages without saying how large.
constexpr int64_t kUsualPageSize = 1000;

// A page's token is the last name on the page before. So none is skipped or repeated when others come and go.
template <typename Write>
OutgoingResponse PageOfNames(const Call& call, std::string_view member, std::vector<std::string> names,
                             const Write& write) {
  const TextMap& query = call.request.query;
  std::optional<int64_t> size = query.contains("pageToken") ? kUsualPageSize : INT64_MAX;
  if (query.contains("pageSize")) size = ParseInteger(call.Parameter("pageSize"));
  if (!size || *size < 1) {
    RefuseWith(fault::kBadRequest, "pageSize must be a whole number from 1 up, not {}",
               Quote(call.Parameter("pageSize")));
  }
  const std::optional<std::string> after = FromHex(call.Parameter("pageToken"));
  if (!after) RefuseWith(fault::kBadRequest, "the pageToken is not one that this server gave");

  std::ranges::sort(names);
  names.erase(names.begin(), std::ranges::upper_bound(names, *after));
  const bool has_more = std::ssize(names) > *size;
  if (has_more) names.resize(*size);
  JsonWriter out;
  out.BeginObject().ArrayMember(member, names, write).Key("next-page-token");
  has_more ? out.String(ToHex(names.back())) : out.Raw("null");
  return JsonResponse(out.EndObject().Finish());
}

template <typename List>
auto ListIn(const Namespace& space, const List& list) {
  try {
    return list();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    RefuseNoNamespace(space);
  }
}

OutgoingResponse PageOfIdentifiers(const Call& call, const std::function<std::vector<TableName>()>& list) {
  std::vector<std::string> names;
  for (TableName& each : ListIn(call.name.space, list)) names.push_back(std::move(each.name));
  return PageOfNames(call, "identifiers", std::move(names), [&](JsonWriter& out, const std::string& name) {
    WriteIdentifierJson(out, {.space = call.name.space, .name = name});
  });
}

}  // namespace

OutgoingResponse route::ListNamespaces(const Call& call) {
  const Namespace parent = call.Parameter("parent").empty() ? Namespace() : NamespaceFromText(call.Parameter("parent"));
  if (!parent.empty() && !call.client->Sees(parent)) call.client->Require(Right::kRead, parent);
  std::vector<std::string> names;
  for (const Namespace& space : ListIn(parent, [&] { return call.catalog().ListNamespaces(parent); })) {
    if (call.client->Sees(space)) names.push_back(space.back());
  }
  return PageOfNames(call, "namespaces", std::move(names), [&](JsonWriter& out, const std::string& name) {
    out.BeginArray();
    for (const std::string& level : parent) out.String(level);
    out.String(name).EndArray();
  });
}

OutgoingResponse route::ListTables(const Call& call) {
  return PageOfIdentifiers(call, [&] { return call.catalog().ListTables(call.name.space); });
}

OutgoingResponse route::ListViews(const Call& call) {
  return PageOfIdentifiers(call, [&] { return call.catalog().ListViews(call.name.space); });
}

}  // namespace calve
