#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_reader.h"
#include "base/json_writer.h"
#include "base/listener/http_listener.h"
#include "server/guards/authenticator.h"
#include "server/guards/origin.h"
#include "server/refusal.h"
#include "server/served_catalog.h"
#include "server/served_upkeep.h"
#include "spec/metadata_serializer.h"

// What the routes are built from.
namespace calve {

// What all requests share.
struct Service {
  std::shared_ptr<ServedCatalog> catalog;
  Authenticator authenticator;
  OriginGuard origins;
  int64_t most_body_bytes = 0;
  Runtime runtime;
  std::unique_ptr<MetadataSerializer> serializer;
  std::unique_ptr<ServedUpkeep> upkeep;  // May be null.
};

// One request that has found its route, and whose client has the right that the route needs in its path's namespace.
struct Call {
  const Service& service;
  const IncomingRequest& request;
  const Client* client = nullptr;  // Null on a route that is open to all.
  TableName name;                  // As much of it as the path has.
  std::string page;                // The path's last part, on the web page's routes.

  ServedCatalog& catalog() const { return *service.catalog; }
  std::string Parameter(std::string_view key) const { return GetString(request.query, key); }
  std::string Header(std::string_view lower_name) const { return GetString(request.headers, lower_name); }
  bool may_place_anywhere() const { return client->Has(Right::kAdmin, {}); }

  // Either can be called once.
  std::string Body() const;
  std::unique_ptr<JsonDocument> Json() const;

  void NoteChange(const TableName& table) const;
};

OutgoingResponse JsonResponse(std::string json);
OutgoingResponse NoContent();

// Each refuses a name that could not be a folder's, whether or not the catalog would make one of it.
Namespace NamespaceFromText(std::string_view text);  // With the unit separator between its levels.
Namespace NamespaceFromJson(const JsonView& json);
TableName NameIn(Namespace space, std::string_view name);
TableName NameFromJson(const JsonView& identifier);

// The protocol's clients tell some errors apart by how their messages begin, so these are worded as Iceberg's are.
[[noreturn]] void RefuseNoNamespace(const Namespace& space);
[[noreturn]] void RefuseNoTable(const TableName& name);
[[noreturn]] void RefuseNoView(const TableName& name);

// The namespace's properties.
Properties RequireNamespace(const Call& call, const Namespace& space);

enum class EntryKind : uint8_t { kTable, kView };

// Refuses a name for a new table or view that either has, or whose namespace does not exist.
void RequireFreeName(const Call& call, const TableName& name, EntryKind kind);

}  // namespace calve
