// The Catalog interface, call for call. A "table" here is a name or a namespace, as text or as a list of parts.
#include <array>
#include <map>

#include "base/error.h"
#include "catalog/config.h"
#include "driver/driver.h"
#include "spec/ddl.h"
#include "spec/view/view_metadata.h"

namespace calve::driver {
namespace {

// Kept open from one request to the next, as a long job's is.
Catalog& KeptCatalog(const Request& request) {
  static std::map<Properties, std::shared_ptr<Catalog>> catalogs;
  const auto properties = request["catalog"].get<Properties>();
  std::shared_ptr<Catalog>& catalog = catalogs[properties];
  if (!catalog) catalog = OpenCatalog({.name = "default", .properties = properties}, SystemRuntime());
  return *catalog;
}

Namespace PartsFrom(const Json& name) {
  return name.is_string() ? ParseNamespace(name.get<std::string>()) : name.get<Namespace>();
}

TableName NameFrom(const Json& name) {
  Namespace parts = PartsFrom(name);
  return {.space = {parts.begin(), parts.end() - 1}, .name = parts.back()};
}

Json LastPartsOf(const std::vector<TableName>& names) {
  Json parts = Json::array();
  for (const TableName& name : names) parts.push_back(name.name);
  return parts;
}

// What the last load or commit of each table gave, for requests that say "known".
std::map<TableName, TableVersion>& KnownVersions() {
  static std::map<TableName, TableVersion> versions;
  return versions;
}

Json Remembered(const TableName& name, const TableVersion& table) {
  KnownVersions()[name] = table;
  Json log = Json::array();
  for (const MetadataLogEntry& entry : table.metadata->metadata_log) log.push_back(entry.location);
  return {{"file", table.metadata_location},
          {"uuid", table.metadata->uuid},
          {"location", table.metadata->location},
          {"properties", table.metadata->properties},
          {"log", log}};
}

const TableVersion* KnownVersion(const Request& request, const TableName& name) {
  return request.Get("known", false) ? &KnownVersions().at(name) : nullptr;
}

// "create" makes a table with the properties "set"; otherwise they are set, on a table with the "uuid" if that is
// given.
CommitRequest CommitRequestOf(const Request& request, Catalog& catalog) {
  const auto properties = request.Get<Properties>("set");
  if (request.Get("create", false)) {
    const TableDefinition definition{.schema = {.fields = ParseColumnList("id BIGINT").fields},
                                     .properties = properties};
    return {.requirements = {require::Absent{}},
            .updates = CreationUpdates(definition, SystemRuntime().random->Uuid(),
                                       catalog.SiteFor(NameFrom(request["table"])).location)};
  }
  CommitRequest commit{.updates = {update::SetProperties{properties}}};
  if (request.Has("uuid")) commit.requirements.emplace_back(require::Uuid{request.Text("uuid")});
  if (request.Has("remove")) commit.updates.emplace_back(update::RemoveProperties{request["remove"]});
  return commit;
}

Json OutcomeOf(const CommitResult& result) {
  constexpr std::array kOutcomes = {"applied", "rejected", "unknown"};
  return {{"outcome", kOutcomes.at(static_cast<size_t>(result.outcome))}, {"reason", result.reason}};
}

Json SwapRequest(const Request& request) {
  Catalog& catalog = KeptCatalog(request);
  const TableName name = NameFrom(request["table"]);
  const CommitResult result = catalog.Commit(name, CommitRequestOf(request, catalog), KnownVersion(request, name));
  Json reply = OutcomeOf(result);
  if (result.outcome == Outcome::kApplied) reply.update(Remembered(name, result.table));
  return reply;
}

// The "table" is a list of requests as "swap" takes them.
Json SwapAllRequest(const Request& request) {
  Catalog& catalog = KeptCatalog(request);
  std::vector<TableCommit> commits;
  for (const Json& each : request["table"]) {
    commits.push_back({.name = NameFrom(each.at("table")), .request = CommitRequestOf(Request(each), catalog)});
  }
  return OutcomeOf(catalog.CommitAll(commits));
}

Json LoadRequest(const Request& request) {
  const TableName name = NameFrom(request["table"]);
  const std::optional<TableVersion> table = KeptCatalog(request).Load(name, KnownVersion(request, name));
  return table ? Remembered(name, *table) : Json();
}

std::map<TableName, StoredView>& LoadedViews() {
  static std::map<TableName, StoredView> views;
  return views;
}

Json LoadViewRequest(const Request& request) {
  const TableName name = NameFrom(request["table"]);
  const std::optional<StoredView> view = KeptCatalog(request).LoadView(name);
  if (!view) return nullptr;
  LoadedViews()[name] = *view;
  return {{"file", view->metadata_location},
          {"uuid", view->metadata->uuid},
          {"sql", view->metadata->version().representations.at(0).sql},
          {"version", view->metadata->current_version_id},
          {"properties", view->metadata->properties}};
}

// With "replace", in place of the version that was last loaded.
Json PutViewRequest(const Request& request) {
  const TableName name = NameFrom(request["table"]);
  const ViewVersion version{.timestamp_ms = SystemRuntime().clock->WallMillis(),
                            .representations = {{.sql = request.Text("sql"), .dialect = "spark"}},
                            .default_namespace = name.space};
  KeptCatalog(request).PutView(name, request.Get("replace", false) ? &LoadedViews().at(name) : nullptr, version,
                               {.fields = ParseColumnList("id BIGINT").fields}, request.Get<Properties>("set"));
  return nullptr;
}

Handler OnSpace(std::function<Json(Catalog&, const Namespace&)> call) {
  return [call = std::move(call)](const Request& request) {
    return call(KeptCatalog(request), PartsFrom(request["table"]));
  };
}

Handler OnName(std::function<Json(Catalog&, const TableName&)> call) {
  return [call = std::move(call)](const Request& request) {
    return call(KeptCatalog(request), NameFrom(request["table"]));
  };
}

Handler Renaming(void (Catalog::*rename)(const TableName&, const TableName&)) {
  return [rename](const Request& request) {
    (KeptCatalog(request).*rename)(NameFrom(request["table"]), NameFrom(request["to"]));
    return Json();
  };
}

Json RegisterRequest(const Request& request) {
  KeptCatalog(request).RegisterTable(NameFrom(request["table"]), request.Text("file"));
  return nullptr;
}

Json UpdateNamespaceRequest(const Request& request) {
  KeptCatalog(request).UpdateNamespaceProperties(PartsFrom(request["table"]), request.Get<Properties>("set"),
                                                 request.Get<std::vector<std::string>>("remove"));
  return nullptr;
}

const Handlers kCatalogHandlers = {
    {"describe_catalog", [](const Request& request) { return KeptCatalog(request).Describe(); }},
    {"commits_many_tables", [](const Request& request) { return KeptCatalog(request).CommitsManyTables(); }},
    {"list_namespaces", OnSpace(&Catalog::ListNamespaces)},
    {"create_namespace", OnSpace(&Catalog::CreateNamespace)},
    {"drop_namespace", OnSpace(&Catalog::DropNamespace)},
    {"namespace_properties", OnSpace(&Catalog::NamespaceProperties)},
    {"update_namespace", UpdateNamespaceRequest},
    {"list_tables", OnSpace([](Catalog& each, const Namespace& space) { return LastPartsOf(each.ListTables(space)); })},
    {"list_views", OnSpace([](Catalog& each, const Namespace& space) { return LastPartsOf(each.ListViews(space)); })},
    {"site_for", OnName([](Catalog& each, const TableName& name) { return each.SiteFor(name).location; })},
    {"load_table", LoadRequest},
    {"swap", SwapRequest},
    {"swap_all", SwapAllRequest},
    {"drop_table", OnName(&Catalog::DropTable)},
    {"rename_table", Renaming(&Catalog::RenameTable)},
    {"register_table", RegisterRequest},
    {"load_view", LoadViewRequest},
    {"put_view", PutViewRequest},
    {"drop_view", OnName(&Catalog::DropView)},
    {"rename_view", Renaming(&Catalog::RenameView)}};

}  // namespace
}  // namespace calve::driver
