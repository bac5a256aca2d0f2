#include "catalog/rest/rest_catalog.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "catalog/names.h"
#include "catalog/rest/tables.h"
#include "catalog/rest/views.h"
#include "spec/codec/json.h"
#include "spec/view/view_metadata.h"

namespace calve {
namespace {

constexpr std::string_view kRestTables = "tables";
constexpr std::string_view kRestViews = "views";

class RestCatalog final : public Catalog {
 public:
  RestCatalog(const Properties& properties, const Runtime& runtime)
      : session_(std::make_shared<RestSession>(properties, runtime)),
        tables_(session_, runtime),
        clock_(runtime.clock) {}

  std::string Describe() const override { return "the REST catalog at " + session_->url(); }

  std::vector<Namespace> ListNamespaces(const Namespace& parent) override {
    std::vector<Namespace> spaces;
    const std::string path = parent.empty() ? "/namespaces" : "/namespaces?parent=" + session_->Escaped(parent);
    if (!session_->List(path, "namespaces", [&](const JsonView& item) { spaces.push_back(ReadNamespaceJson(item)); })) {
      FailNoNamespace(parent);
    }
    // A server with one level may ignore the parent.
    std::erase_if(spaces, [&](const Namespace& space) {
      return space.size() != parent.size() + 1 || !std::equal(parent.begin(), parent.end(), space.begin());
    });
    std::ranges::sort(spaces);
    return spaces;
  }

  bool CreateNamespace(const Namespace& space) override {
    // Looking first needs no right to create one.
    const ServiceReply found = session_->Send({.path = session_->PathOf(space)});
    if (found.ok()) return false;
    if (found.status != 403 && !SaysAbsent(found)) found.Check();

    JsonWriter out;
    out.BeginObject().ArrayMember("namespace", space, std::mem_fn(&JsonWriter::String));
    WritePropertiesMember(out, "properties", {});
    const ServiceCall call{
        .method = "POST", .path = "/namespaces", .json = out.EndObject().Finish(), .repeatable = true};
    ServiceReply reply = session_->Send(call);
    if ((reply.status == 400 || reply.status == 404) && space.size() > 1) {
      CreateNamespace({space.begin(), space.end() - 1});
      reply = session_->Send(call);
    }
    // One that we may neither see nor create may be there all the same, as the next call will find.
    if (reply.status == 409 || (reply.status == 403 && found.status == 403)) return reply.in_doubt;
    reply.Check();
    return true;
  }

  bool DropNamespace(const Namespace& space) override {
    const ServiceReply reply = session_->Send({.method = "DELETE", .path = session_->PathOf(space)});
    if (!reply.in_doubt && (reply.status == 409 || reply.type.contains("NotEmpty"))) FailNamespaceNotEmpty(space);
    return WasDropped(reply, NamespaceToString(space), session_->PathOf(space));
  }

  Properties NamespaceProperties(const Namespace& space) override {
    const ServiceReply reply = session_->Send({.path = session_->PathOf(space)});
    if (SaysAbsent(reply)) FailNoNamespace(space);
    return reply.ReadJson([](const JsonView& json) { return ReadPropertiesMember(json, "properties"); });
  }

  void UpdateNamespaceProperties(const Namespace& space, const Properties& set,
                                 const std::vector<std::string>& removed) override {
    JsonWriter out;
    WritePropertiesMember(out.BeginObject(), "updates", set);
    out.ArrayMember("removals", removed, std::mem_fn(&JsonWriter::String)).EndObject();
    const ServiceReply reply = session_->Send(
        {.method = "POST", .path = session_->PathOf(space) + "/properties", .json = out.Finish(), .repeatable = true});
    if (SaysAbsent(reply)) FailNoNamespace(space);
    reply.Check();
  }

  std::vector<TableName> ListTables(const Namespace& space) override { return List(space, kRestTables); }

  std::optional<TableVersion> Load(const TableName& name, const TableVersion* known) override {
    return tables_.Load(name, known);
  }

  TableSite SiteFor(const TableName& name) override { return tables_.SiteFor(name); }

  CommitResult Commit(const TableName& name, const CommitRequest& request, const TableVersion* known) override {
    return tables_.Commit(name, request, known);
  }

  bool CommitsManyTables() override { return session_->Offers("POST /transactions/commit"); }

  CommitResult CommitAll(const std::vector<TableCommit>& commits) override {
    return CommitsManyTables() ? tables_.CommitAll(commits) : Catalog::CommitAll(commits);
  }

  bool DropTable(const TableName& name) override {
    tables_.Forget(name);
    return Drop(name, kRestTables);
  }

  void RenameTable(const TableName& from, const TableName& to) override {
    tables_.Forget(from);
    Rename(from, to, kRestTables);
  }

  void RegisterTable(const TableName& name, const std::string& metadata_location) override {
    session_->PathOf(name, kRestTables);  // Refuses a name that could not be loaded.
    JsonWriter out;
    out.BeginObject().Member("name", name.name).Member("metadata-location", metadata_location).EndObject();
    const ServiceReply reply =
        session_->Send({.method = "POST", .path = session_->PathOf(name.space) + "/register", .json = out.Finish()});
    if (reply.in_doubt) {
      ConfirmChange(Format("{} was registered", ToString(name)), reply.cause, [&] {
        return Load(name, nullptr).value_or(TableVersion()).metadata_location == metadata_location;
      });
      return;
    }
    if (reply.status == 409) FailNameTaken(name);
    if (reply.status == 404) throw Error(ErrorKind::kNotFound, reply.cause);
    reply.Check();
  }

  std::vector<TableName> ListViews(const Namespace& space) override {
    return HasViews() ? List(space, kRestViews) : Catalog::ListViews(space);
  }

  std::optional<StoredView> LoadView(const TableName& name) override { return LoadRestView(*session_, name); }

  void PutView(const TableName& name, const StoredView* base, const ViewVersion& version, const Schema& schema,
               const Properties& properties) override {
    if (!HasViews()) Catalog::PutView(name, base, version, schema, properties);
    ViewVersion stamped = version;
    if (stamped.timestamp_ms == 0) stamped.timestamp_ms = clock_->WallMillis();
    PutRestView(*session_, name, base, stamped, schema, properties);
  }

  bool DropView(const TableName& name) override { return HasViews() && Drop(name, kRestViews); }

  void RenameView(const TableName& from, const TableName& to) override {
    if (!HasViews()) Catalog::RenameView(from, to);
    Rename(from, to, kRestViews);
  }

 private:
  bool HasViews() { return session_->Offers("GET /namespaces/{namespace}/views"); }

  bool IsAbsent(const std::string& path) {
    const ServiceReply reply = session_->Send({.path = path});
    if (!SaysAbsent(reply)) reply.Check();
    return !reply.ok();
  }

  std::vector<TableName> List(const Namespace& space, std::string_view collection) {
    std::vector<TableName> names;
    if (space.empty()) return names;  // No path leads to the root.
    const auto add = [&](const JsonView& item) {
      names.push_back({.space = space, .name = std::string(item.Get("name").String())});
    };
    if (!session_->List(Format("{}/{}", session_->PathOf(space), collection), "identifiers", add))
      FailNoNamespace(space);
    std::ranges::sort(names);
    return names;
  }

  bool Drop(const TableName& name, std::string_view collection) {
    const std::string path = session_->PathOf(name, collection);
    return WasDropped(session_->Send({.method = "DELETE", .path = path}), ToString(name), path);
  }

  bool WasDropped(const ServiceReply& reply, const std::string& label, const std::string& path) {
    if (SaysAbsent(reply)) return false;
    if (reply.in_doubt) {
      ConfirmChange(label + " was dropped", reply.cause, [&] { return IsAbsent(path); });
    } else {
      reply.Check();
    }
    return true;
  }

  void Rename(const TableName& from, const TableName& to, std::string_view collection) {
    const std::string from_path = session_->PathOf(from, collection);
    const std::string to_path = session_->PathOf(to, collection);
    // Some servers take a rename to the same name for done.
    if (from == to && IsAbsent(from_path)) Fail(ErrorKind::kNotFound, "there is no {}", Quote(ToString(from)));
    if (from == to) FailNameTaken(to);
    JsonWriter out;
    WriteIdentifierJson(out.BeginObject().Key("source"), from);
    WriteIdentifierJson(out.Key("destination"), to);
    const ServiceReply reply =
        session_->Send({.method = "POST", .path = Format("/{}/rename", collection), .json = out.EndObject().Finish()});
    if (reply.in_doubt) {
      ConfirmChange(ToString(from) + " was renamed", reply.cause,
                    [&] { return IsAbsent(from_path) && !IsAbsent(to_path); });
      return;
    }
    if (reply.status == 409) FailNameTaken(to);
    if (SaysAbsent(reply)) throw Error(ErrorKind::kNotFound, reply.cause);
    reply.Check();
  }

  std::shared_ptr<RestSession> session_;
  RestTables tables_;
  std::shared_ptr<Clock> clock_;
};

}  // namespace

std::shared_ptr<Catalog> OpenRestCatalog(const BackEndConfig& config) {
  return std::make_shared<RestCatalog>(config.properties, config.runtime);
}

}  // namespace calve
