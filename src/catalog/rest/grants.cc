#include "catalog/rest/grants.h"

#include <algorithm>
#include <utility>

#include "spec/codec/json.h"

namespace calve {
namespace {

constexpr std::string_view kDelegationHeader = "X-Iceberg-Access-Delegation";

HttpHeaders DelegationHeaders(RestSession& session) {
  const std::string key = ToLower(Format("header.{}", kDelegationHeader));
  if (std::ranges::any_of(session.properties(), [&](const auto& each) { return ToLower(each.first) == key; }))
    return {};
  return {{std::string(kDelegationHeader), "vended-credentials"}};
}

// A session token, or a role, that was meant for other keys must not be laid under these.
StorageGrant GrantOver(std::string prefix, Properties own, Properties beneath) {
  if (own.contains("s3.access-key-id")) {
    own.emplace("s3.session-token", "");
    beneath.erase("s3.session-token-expires-at-ms");
  }
  own.merge(beneath);
  return {.prefix = std::move(prefix), .properties = std::move(own)};
}

std::vector<StorageGrant> GrantsOver(const Properties& config, const JsonView& result) {
  std::vector<StorageGrant> grants;
  if (!config.empty()) grants.push_back(GrantOver("", config, {}));
  for (const JsonView& credential : result.ItemsOrEmpty("storage-credentials")) {
    grants.push_back(GrantOver(credential.StringOrEmpty("prefix"), ReadPropertiesMember(credential, "config"), config));
  }
  return grants;
}

}  // namespace

ServiceCall LoadTableCall(RestSession& session, const TableName& name) {
  return {.path = session.PathOf(name, "tables"), .headers = DelegationHeaders(session)};
}

ServiceCall StageTableCall(RestSession& session, const TableName& name, const std::string& location) {
  // The columns are not known yet. The commit that creates the table brings them, and all else.
  JsonWriter out;
  out.BeginObject().Member("name", name.name).MemberIfAny("location", location).Key("stage-create").Bool(true);
  WriteSchemaJson(out.Key("schema"), {});
  return {.method = "POST",
          .path = std::string(ParentOf(session.PathOf(name, "tables"))),
          .json = out.EndObject().Finish(),
          .headers = DelegationHeaders(session),
          .repeatable = true};
}

std::vector<StorageGrant> ReadGrants(const JsonView& result) {
  return GrantsOver(ReadPropertiesMember(result, "config"), result);
}

std::vector<StorageGrant> RenewGrants(RestSession& session, const TableName& name, const std::string& location,
                                      const Properties& config) try {
  ServiceCall call = LoadTableCall(session, name);
  if (session.Offers("GET /namespaces/{namespace}/tables/{table}/credentials")) {
    const ServiceReply reply = session.Send({.path = call.path + "/credentials", .headers = call.headers});
    if (!SaysAbsent(reply)) {
      auto grants = reply.ReadJson([&](const JsonView& result) { return GrantsOver(config, result); });
      if (grants.size() > (config.empty() ? 0 : 1)) return grants;
    }
  }
  call.path += "?snapshots=refs";
  ServiceReply reply = session.Send(call);
  if (SaysAbsent(reply)) reply = session.Send(StageTableCall(session, name, location));
  if (reply.status == 409) reply = session.Send(call);  // It has been created meanwhile.
  return reply.ReadJson(ReadGrants);
} catch (const Error& error) {
  throw error.At(Format("cannot renew the storage credentials of {}", ToString(name)));
}

}  // namespace calve
