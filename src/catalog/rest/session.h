#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include "base/json_writer.h"
#include "catalog/catalog.h"
#include "catalog/http/service.h"

namespace calve {

// What a REST server's /v1/config settles: the properties, the paths and what it can do. It is asked for on first use.
// Thread-safe.
class RestSession {
 public:
  RestSession(Properties given, Runtime runtime);

  const std::string& url() const { return given_service_->url(); }

  // The server's defaults, then the user's, then the server's overrides.
  const Properties& properties() { return settings().properties; }

  // An endpoint is spelled as in "GET /namespaces/{namespace}/views".
  bool Offers(std::string_view endpoint);

  // Paths, from after the prefix. A name that a path cannot carry is a kUsage error.
  std::string Escaped(const Namespace& space);
  std::string PathOf(const Namespace& space) { return "/namespaces/" + Escaped(space); }
  std::string PathOf(const TableName& name, std::string_view collection);

  // With the prefix, and for a change an idempotency key if the server keeps them.
  ServiceReply Send(ServiceCall call);

  // Visits the items of the array `member` on every page. False if the namespace does not exist.
  bool List(const std::string& path, std::string_view member, const std::function<void(const JsonView&)>& visit);

 private:
  struct Settings {
    Properties properties;
    std::shared_ptr<HttpService> service;
    std::string root;
    std::string separator;  // Of a namespace's levels, escaped.
    std::set<std::string, std::less<>> endpoints;
    bool keeps_idempotency_keys = false;
  };

  const Settings& settings();
  std::shared_ptr<HttpService> ServiceFor(const Properties& settled) const;

  Properties given_;
  Runtime runtime_;
  std::shared_ptr<HttpService> given_service_;
  std::mutex mutex_;
  std::unique_ptr<const Settings> settings_;
};

// Whether the server says that the table, view or namespace does not exist, which is not every 404.
bool SaysAbsent(const ServiceReply& reply);

Namespace ReadNamespaceJson(const JsonView& json);
void WriteIdentifierJson(JsonWriter& out, const TableName& name);

}  // namespace calve
