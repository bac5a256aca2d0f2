#include "catalog/rest/session.h"

#include <algorithm>
#include <utility>

#include "spec/codec/json.h"

namespace calve {
namespace {

constexpr std::string_view kEndpointRoot = " /v1/{prefix}";

std::string_view OriginOfUrl(std::string_view url) { return url.substr(0, url.find('/', url.find("://") + 3)); }

std::string PathSegment(const std::string& name) {
  if (name.empty() || name == "." || name == ".." || name.size() > 255 || !IsUtf8(name) ||
      std::ranges::any_of(name, [](unsigned char c) { return c < ' ' || c == '/'; })) {
    Fail(ErrorKind::kUsage, "{} cannot be a name in a REST catalog", Quote(name));
  }
  return EscapeForUrl(name);
}

// Version 7, as the protocol asks.
std::string NewIdempotencyKey(const Runtime& runtime) {
  const std::string time = Format("{:012x}", runtime.clock->WallMillis());
  return Format("{}-{}-7{}", time.substr(0, 8), time.substr(8, 4), runtime.random->Uuid().substr(15));
}

}  // namespace

RestSession::RestSession(Properties given, Runtime runtime)
    : given_(std::move(given)),
      runtime_(std::move(runtime)),
      given_service_(std::make_shared<HttpService>(given_, runtime_)) {}

const RestSession::Settings& RestSession::settings() {
  const std::scoped_lock lock(mutex_);
  if (settings_) return *settings_;
  const std::string warehouse = EscapeForUrl(GetString(given_, "warehouse"));
  const ServiceReply reply =
      given_service_->Send({.path = "/v1/config" + (warehouse.empty() ? "" : "?warehouse=" + warehouse)});
  auto settled = std::make_unique<Settings>();
  Properties& properties = settled->properties;
  reply.ReadJson([&](const JsonView& json) {
    properties = ReadPropertiesMember(json, "overrides");
    properties.insert(given_.begin(), given_.end());
    properties.merge(ReadPropertiesMember(json, "defaults"));
    for (const JsonView& endpoint : json.ItemsOrEmpty("endpoints")) settled->endpoints.emplace(endpoint.String());
    settled->keeps_idempotency_keys = json.Find("idempotency-key-lifetime").has_value();
  });
  const std::string prefix = GetString(properties, "prefix");
  settled->root = prefix.empty() ? "/v1" : "/v1/" + prefix;
  if (settled->root.ends_with('/')) settled->root.pop_back();
  settled->separator = GetString(properties, "namespace-separator", "%1F");
  settled->service = ServiceFor(properties);
  settings_ = std::move(settled);
  return *settings_;
}

// A server may add headers and move its address, but has no say in where credentials go.
std::shared_ptr<HttpService> RestSession::ServiceFor(const Properties& settled) const {
  Properties wanted = given_;
  for (const auto& [key, value] : settled) {
    if (key == "uri" || key.starts_with("header.")) wanted[key] = value;
  }
  if (wanted == given_) return given_service_;
  auto service = std::make_shared<HttpService>(wanted, runtime_);
  if (given_service_->has_credentials() && OriginOfUrl(service->url()) != OriginOfUrl(url())) {
    Fail(ErrorKind::kIo, "{} refers to {}, which Calve will not send your credentials unasked. Give that as `uri`",
         url(), service->url());
  }
  return service;
}

bool RestSession::Offers(std::string_view endpoint) {
  const Settings& settled = settings();
  if (!settled.endpoints.empty()) {
    const size_t space = endpoint.find(' ');
    return settled.endpoints.contains(
        Format("{}{}{}", endpoint.substr(0, space), kEndpointRoot, endpoint.substr(space + 1)));
  }
  if (endpoint.contains("/views")) return GetBoolean(settled.properties, "view-endpoints-supported", false);
  return !endpoint.ends_with("/credentials");
}

std::string RestSession::Escaped(const Namespace& space) {
  if (space.empty()) Fail(ErrorKind::kUsage, "a name in a REST catalog needs a namespace");
  const std::string& separator = settings().separator;
  std::vector<std::string> levels;
  for (const std::string& level : space) {
    const auto is_separator = [&](unsigned char c) {
      return separator == std::string(1, static_cast<char>(c)) || ToUpper(separator) == Format("%{:02X}", c);
    };
    if (std::ranges::any_of(level, is_separator)) {
      Fail(ErrorKind::kUsage, "{} would take the namespace {} for several", url(), Quote(level));
    }
    levels.push_back(PathSegment(level));
  }
  return Join(levels, separator);
}

std::string RestSession::PathOf(const TableName& name, std::string_view collection) {
  return Format("{}/{}/{}", PathOf(name.space), collection, PathSegment(name.name));
}

ServiceReply RestSession::Send(ServiceCall call) {
  const Settings& settled = settings();
  call.path.insert(0, settled.root);
  if (call.method != "GET" && settled.keeps_idempotency_keys) {
    call.headers["Idempotency-Key"] = NewIdempotencyKey(runtime_);
    call.repeatable = true;
  }
  return settled.service->Send(call);
}

bool RestSession::List(const std::string& path, std::string_view member,
                       const std::function<void(const JsonView&)>& visit) {
  std::string start = path + (path.contains('?') ? "&" : "?");
  if (const int64_t size = GetInteger(properties(), "rest-page-size", 0); size > 0)
    start += Format("pageSize={}&", size);
  std::set<std::string> seen;
  std::string token;
  do {
    if (!seen.insert(token).second) Fail(ErrorKind::kInvalid, "the pages of a listing by {} go in a circle", url());
    const ServiceReply reply = Send({.path = Format("{}pageToken={}", start, EscapeForUrl(token))});
    if (SaysAbsent(reply)) return false;
    token = reply.ReadJson([&](const JsonView& page) {
      std::ranges::for_each(page.ItemsOrEmpty(member), visit);
      return page.StringOrEmpty("next-page-token");
    });
  } while (!token.empty());
  return true;
}

bool SaysAbsent(const ServiceReply& reply) {
  // Java's NotFoundException is for a file: the table exists, and is damaged.
  return reply.status == 404 && !reply.in_doubt && !reply.type.empty() && reply.type != "NotFoundException" &&
         !reply.type.contains("Warehouse");
}

Namespace ReadNamespaceJson(const JsonView& json) {
  Namespace space;
  for (const JsonView& level : json.Items()) space.emplace_back(level.String());
  return space;
}

void WriteIdentifierJson(JsonWriter& out, const TableName& name) {
  out.BeginObject().ArrayMember("namespace", name.space, std::mem_fn(&JsonWriter::String));
  out.Member("name", name.name).EndObject();
}

}  // namespace calve
