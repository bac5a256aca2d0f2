#include "server/routes/router.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "base/log.h"
#include "catalog/file_catalog.h"
#include "server/routes/routes.h"
#include "spec/codec/json.h"

namespace calve {
namespace {

// Who gets as far as a route's function.
enum class Entry : uint8_t {
  kAnyPage,  // Anyone, even by a link from another site.
  kAnyone,
  kClient,  // Any with a token. If the route names namespaces in its query or body, it checks the rights in them.
  kRead,    // One with this right in the namespace of the path.
  kWrite,
  kAdmin,
};

// What the catalog must have for a route to be offered.
enum class Needs : uint8_t { kNothing, kViews, kViewFiles, kManyTables };

struct Route {
  std::string_view method;
  std::string_view path;
  Entry entry;
  OutgoingResponse (*answer)(const Call&);
  Needs needs = Needs::kNothing;
};

// NOLINTBEGIN(modernize-use-designated-initializers): a table reads better without them.
constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "/v1/config", Entry::kClient, route::Config},
    {"POST", "/v1/oauth/tokens", Entry::kAnyone, route::Token},
    {"GET", "/v1/namespaces", Entry::kClient, route::ListNamespaces},
    {"POST", "/v1/namespaces", Entry::kClient, route::CreateNamespace},
    {"GET", "/v1/namespaces/{namespace}", Entry::kRead, route::LoadNamespace},
    {"HEAD", "/v1/namespaces/{namespace}", Entry::kRead, route::NamespaceExists},
    {"DELETE", "/v1/namespaces/{namespace}", Entry::kAdmin, route::DropNamespace},
    {"POST", "/v1/namespaces/{namespace}/properties", Entry::kAdmin, route::UpdateNamespace},
    {"GET", "/v1/namespaces/{namespace}/tables", Entry::kRead, route::ListTables},
    {"POST", "/v1/namespaces/{namespace}/tables", Entry::kWrite, route::CreateTable},
    {"POST", "/v1/namespaces/{namespace}/register", Entry::kWrite, route::RegisterTable},
    {"GET", "/v1/namespaces/{namespace}/tables/{table}", Entry::kRead, route::LoadTable},
    {"HEAD", "/v1/namespaces/{namespace}/tables/{table}", Entry::kRead, route::TableExists},
    {"POST", "/v1/namespaces/{namespace}/tables/{table}", Entry::kWrite, route::CommitTable},
    {"DELETE", "/v1/namespaces/{namespace}/tables/{table}", Entry::kWrite, route::DropTable},
    {"POST", "/v1/namespaces/{namespace}/tables/{table}/metrics", Entry::kRead, route::ReportMetrics},
    {"POST", "/v1/tables/rename", Entry::kClient, route::RenameTable},
    {"POST", "/v1/transactions/commit", Entry::kClient, route::CommitTransaction, Needs::kManyTables},
    {"GET", "/v1/namespaces/{namespace}/views", Entry::kRead, route::ListViews, Needs::kViews},
    {"POST", "/v1/namespaces/{namespace}/views", Entry::kWrite, route::CreateView, Needs::kViews},
    {"POST", "/v1/namespaces/{namespace}/register-view", Entry::kWrite, route::RegisterView, Needs::kViewFiles},
    {"GET", "/v1/namespaces/{namespace}/views/{view}", Entry::kRead, route::LoadView, Needs::kViews},
    {"HEAD", "/v1/namespaces/{namespace}/views/{view}", Entry::kRead, route::ViewExists, Needs::kViews},
    {"POST", "/v1/namespaces/{namespace}/views/{view}", Entry::kWrite, route::CommitView, Needs::kViews},
    {"DELETE", "/v1/namespaces/{namespace}/views/{view}", Entry::kWrite, route::DropView, Needs::kViews},
    {"POST", "/v1/views/rename", Entry::kClient, route::RenameView, Needs::kViews},
    {"GET", "/", Entry::kAnyPage, route::PageFile},
    {"GET", "/ui/{page}", Entry::kAnyPage, route::PageFile},
    {"GET", "/calve/v1/namespaces/{namespace}/tables/{table}/{page}", Entry::kRead, route::PageData},
});
// NOLINTEND(modernize-use-designated-initializers)

bool IsOffered(const Route& route, ServedCatalog& catalog) {
  switch (route.needs) {
    case Needs::kNothing:
      return true;
    case Needs::kViews:
      return catalog.HasViews();
    case Needs::kViewFiles:
      return catalog.HasViews() && catalog.files() != nullptr;
    case Needs::kManyTables:
      return catalog.CommitsManyTables();
  }
  std::unreachable();
}

// The parts of the path that stand for the pattern's placeholders, decoded. Nothing if it does not fit.
std::optional<TextMap> MatchPath(std::string_view pattern, const std::vector<std::string>& parts) {
  const std::vector<std::string> wanted = Split(pattern, '/');
  if (wanted.size() != parts.size()) return std::nullopt;
  TextMap values;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (wanted[i].starts_with('{')) {
      values[wanted[i]] = DecodeUrlText(parts[i]);
    } else if (wanted[i] != parts[i]) {
      return std::nullopt;
    }
  }
  return values;
}

const Client& Authenticate(const Service& service, const IncomingRequest& request) {
  const std::string header = GetString(request.headers, "authorization");
  const std::string_view token = CredentialsOf(header, "bearer");
  if (const Client* client = service.authenticator.ByToken(token)) return *client;
  throw RestRefusal(fault::kNotAuthorized,
                    token.empty() ? "this server needs a bearer token" : "the token is not valid, or has expired");
}

OutgoingResponse Enter(const Route& route, const TextMap& values, const Service& service,
                       const IncomingRequest& request) {
  Call call{.service = service, .request = request, .page = GetString(values, "{page}")};
  if (route.entry != Entry::kAnyPage) service.origins.CheckOrigin(request);
  if (route.entry >= Entry::kClient) call.client = &Authenticate(service, request);
  if (route.entry >= Entry::kRead) {
    call.name.space = NamespaceFromText(values.at("{namespace}"));
    const Right beyond_read = route.entry == Entry::kWrite ? Right::kWrite : Right::kAdmin;
    call.client->Require(route.entry == Entry::kRead ? Right::kRead : beyond_read, call.name.space);
  }
  for (const char* key : {"{table}", "{view}"}) {
    if (values.contains(key)) call.name = NameIn(call.name.space, values.at(key));
  }
  // To look for views where there can be none is no error.
  const bool only_looks = route.method == "GET" || route.method == "HEAD";
  if (!only_looks && !IsOffered(route, *service.catalog)) {
    RefuseWith(fault::kUnsupported, "this kind of catalog does not have {} {}", route.method, route.path);
  }
  return route.answer(call);
}

// Sets `taken` as soon as the route is known.
OutgoingResponse Dispatch(const Service& service, const IncomingRequest& request, const Route*& taken) {
  service.origins.CheckHost(request);
  const std::vector<std::string> parts = Split(request.path, '/');
  bool is_known_path = false;
  for (const Route& route : kRoutes) {
    const std::optional<TextMap> values = MatchPath(route.path, parts);
    is_known_path |= values.has_value();
    if (!values || route.method != request.method) continue;
    taken = &route;
    return Enter(route, *values, service, request);
  }
  service.origins.CheckOrigin(request);
  Authenticate(service, request);
  RefuseWith(is_known_path ? fault::kWrongMethod : fault::kNotFound, "there is no route {} {}", request.method,
             Quote(request.path));
}

RestFault FaultOf(const std::exception& failure) {
  if (const auto* refusal = dynamic_cast<const RestRefusal*>(&failure)) return refusal->fault();
  const auto* error = dynamic_cast<const Error*>(&failure);
  if (error == nullptr) return fault::kServer;
  switch (error->kind()) {
    case ErrorKind::kUsage:
    case ErrorKind::kInvalid:
      return fault::kBadRequest;
    case ErrorKind::kNotFound:
      return fault::kNotFound;
    case ErrorKind::kAlreadyExists:
      return fault::kExists;
    case ErrorKind::kConflict:
      return fault::kCommitFailed;
    case ErrorKind::kIo:
      return fault::kServer;
    case ErrorKind::kUnavailable:
      return fault::kUnavailable;
    case ErrorKind::kOutcomeUnknown:
      return fault::kOutcomeUnknown;
  }
  std::unreachable();
}

// A message may quote a damaged file or a client's text. JSON must be UTF-8, and a log's line one line.
std::string PlainMessage(std::string text) {
  const bool is_utf8 = IsUtf8(text);
  std::ranges::replace_if(text, [&](unsigned char c) { return c < ' ' || (c > '~' && !is_utf8); }, '?');
  return text;
}

OutgoingResponse FailureResponse(const std::exception& failure, const Route* route) {
  const RestFault fault = FaultOf(failure);
  const std::string message = PlainMessage(failure.what());
  if (fault.status >= 500 && route != nullptr) {
    Log(LogLevel::kWarning, Format("{} {} failed with {}: {}", route->method, route->path, fault.status, message));
  }
  JsonWriter out;
  out.BeginObject().Key("error").BeginObject().Member("message", message).Member("type", fault.type);
  OutgoingResponse response = JsonResponse(out.Member("code", fault.status).EndObject().EndObject().Finish());
  response.status = fault.status;
  if (fault.status == fault::kNotAuthorized.status) response.headers["WWW-Authenticate"] = "Bearer";
  return response;
}

}  // namespace

OutgoingResponse route::Config(const Call& call) {
  JsonWriter out;
  WritePropertiesMember(out.BeginObject(), "defaults", {});
  WritePropertiesMember(out, "overrides", {});
  out.Key("endpoints").BeginArray();
  for (const Route& each : kRoutes) {
    const bool is_of_catalog = each.path.starts_with("/v1/") && each.answer != Config && each.answer != Token;
    if (is_of_catalog && IsOffered(each, call.catalog())) {
      out.String(Format("{} /v1/{{prefix}}{}", each.method, each.path.substr(3)));
    }
  }
  return JsonResponse(out.EndArray().EndObject().Finish());
}

OutgoingResponse Respond(const Service& service, const IncomingRequest& request) {
  OutgoingResponse response;
  const Route* taken = nullptr;
  try {
    response = Dispatch(service, request, taken);
  } catch (const std::exception& failure) {
    response = FailureResponse(failure, taken);
  }
  response.headers.insert({
      {"Cache-Control", "no-store"},
      {"Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
      {"Cross-Origin-Resource-Policy", "same-origin"},
      {"Referrer-Policy", "no-referrer"},
      {"X-Content-Type-Options", "nosniff"},
      {"X-Frame-Options", "DENY"},
  });
  return response;
}

}  // namespace calve
