#include "catalog/nessie/nessie_catalog.h"

#include <functional>
#include <utility>

#include "base/backoff.h"
#include "base/log.h"
#include "catalog/file_catalog.h"
#include "catalog/metadata_files.h"
#include "catalog/names.h"
#include "catalog/nessie/tree.h"
#include "spec/codec/json.h"
#include "spec/view/view_metadata.h"

namespace calve {
namespace {

constexpr std::string_view kGcProperty = "gc.enabled";

JsonWriter BeginContent(std::string_view type, const std::string& id) {
  JsonWriter out;
  out.BeginObject().Member("type", type).MemberIfAny("id", id);
  return out;
}

std::string TableContentJson(const std::string& id, const std::string& location, const TableMetadata& table) {
  JsonWriter out = BeginContent(kNessieTable, id);
  out.Member("metadataLocation", location).Member("snapshotId", table.Head() != nullptr ? table.Head()->id : -1);
  out.Member("schemaId", table.current_schema_id).Member("specId", table.default_spec_id);
  return out.Member("sortOrderId", table.default_sort_order_id).EndObject().Finish();
}

std::string ViewContentJson(const std::string& id, const std::string& location, const ViewMetadata& view) {
  JsonWriter out = BeginContent(kNessieView, id);
  out.Member("metadataLocation", location).Member("versionId", view.current_version_id);
  // Older servers insist on the last two, which nothing reads.
  return out.Member("schemaId", view.version().schema_id)
      .Member("sqlText", "-")
      .Member("dialect", "-")
      .EndObject()
      .Finish();
}

std::string NamespaceContentJson(const std::string& id, const Namespace& space, const Properties& properties) {
  JsonWriter out = BeginContent(kNessieNamespace, id);
  WritePropertiesMember(out.ArrayMember("elements", space, std::mem_fn(&JsonWriter::String)), "properties", properties);
  return out.EndObject().Finish();
}

class NessieCatalog final : public FileCatalog {
 public:
  explicit NessieCatalog(const BackEndConfig& config)
      : FileCatalog(config.storage, config.runtime),
        warehouse_(config.Warehouse()),
        tree_(config.properties, config.runtime) {}

  std::string Describe() const override { return tree_.Describe(); }
  bool HasBranches() const override { return true; }
  bool CommitsManyTables() override { return true; }

  std::vector<Namespace> ListNamespaces(const Namespace& parent) override {
    return tree_.List(parent, kNessieNamespace);
  }
  std::vector<TableName> ListTables(const Namespace& space) override { return List(space, kNessieTable); }
  std::vector<TableName> ListViews(const Namespace& space) override { return List(space, kNessieView); }

  bool CreateNamespace(const Namespace& space) override {
    if (space.size() > 1) CreateNamespace({space.begin(), space.end() - 1});
    return Change({space}, "Create namespace " + NamespaceToString(space), [&](const Contents& now) -> Operations {
      if (now[0].type == kNessieNamespace) return {};
      if (!now[0].type.empty()) FailTableAndNamespace(space);
      return {{.key = space, .content_json = NamespaceContentJson("", space, {})}};
    });
  }

  bool DropNamespace(const Namespace& space) override { return Drop(space, kNessieNamespace); }
  bool DropTable(const TableName& name) override { return Drop(PartsOf(name), kNessieTable); }
  bool DropView(const TableName& name) override { return Drop(PartsOf(name), kNessieView); }

  Properties NamespaceProperties(const Namespace& space) override {
    NessieContent content = tree_.Get(space);
    if (content.type != kNessieNamespace) FailNoNamespace(space);
    return std::move(content.properties);
  }

  void UpdateNamespaceProperties(const Namespace& space, const Properties& set,
                                 const std::vector<std::string>& removed) override {
    Change({space}, "Update namespace " + NamespaceToString(space), [&](const Contents& now) -> Operations {
      if (now[0].type != kNessieNamespace) FailNoNamespace(space);
      Properties next = now[0].properties;
      for (const std::string& key : removed) next.erase(key);
      for (const auto& [key, value] : set) next[key] = value;
      if (next == now[0].properties) return {};
      return {{.key = space, .content_json = NamespaceContentJson(now[0].id, space, next)}};
    });
  }

  TableSite SiteFor(const TableName& name) override {
    const NessieReading now = tree_.Read({name.space, PartsOf(name)});
    if (now.contents[1].type == kNessieNamespace) FailTableAndNamespace(PartsOf(name));
    const std::string home = GetString(now.contents[0].properties, "location");
    if (home.empty() && warehouse_.empty()) {
      Fail(ErrorKind::kUsage, "{} has no `warehouse`, and the namespace no `location`, to put {} in", Describe(),
           ToString(name));
    }
    // Other branches may have other tables of this name.
    const std::string folder = home.empty() ? FolderFor(warehouse_, PartsOf(name)) : FolderFor(home, {name.name});
    return {.location = Format("{}_{}", folder, runtime().random->Uuid()), .storage = storage()};
  }

  void RenameTable(const TableName& from, const TableName& to) override { Rename(from, to, kNessieTable); }
  void RenameView(const TableName& from, const TableName& to) override { Rename(from, to, kNessieView); }

  void RegisterTable(const TableName& name, const std::string& metadata_location) override {
    const TableVersion table = ReadTableVersion(storage(), metadata_location);
    bool sent = false;
    Change({PartsOf(name)}, "Register " + ToString(name), [&](const Contents& now) -> Operations {
      if (std::exchange(sent, true) && now[0].metadata_location == metadata_location) return {};
      if (!now[0].type.empty()) FailNameTaken(name);
      return {{.key = PartsOf(name), .content_json = TableContentJson("", metadata_location, *table.metadata)}};
    });
    if (GetBoolean(table.metadata->properties, kGcProperty, true)) {
      Log(LogLevel::kWarning,
          Format("upkeep of {} may delete files that other branches use. Set its property gc.enabled to false",
                 ToString(name)));
    }
  }

 private:
  using Contents = std::vector<NessieContent>;
  using Operations = std::vector<NessieOperation>;

  std::optional<std::string> Locate(const TableName& name) override { return LocationOf(name, kNessieTable); }
  std::optional<std::string> LocateView(const TableName& name) override { return LocationOf(name, kNessieView); }
  bool HoldsViews() const override { return true; }

  void CompleteNewTable(TableMetadata& table) const override {
    table.properties.emplace(kGcProperty, "false");
    // Other engines would delete old metadata files, at which other branches may point.
    if (!GetBoolean(table.properties, kGcProperty, false))
      table.properties["write.metadata.delete-after-commit.enabled"] = "false";
  }

  Swapped Publish(const TableName& name, const TableVersion* base, const TableMetadata& next) override {
    const Step step{.name = name, .base = base, .next = next};
    return PublishAll({&step, 1});
  }

  Swapped PublishAll(std::span<const Step> steps) override {
    std::vector<NessieKey> keys;
    std::vector<std::string> names;
    for (const Step& step : steps) {
      keys.push_back(PartsOf(step.name));
      names.push_back(ToString(step.name));
    }
    return WriteAndSwap(steps, [&](std::span<const std::string> written) {
      // The commit is made against the hash at which the tables are seen to be at their bases.
      const NessieReading now = tree_.Read(keys);
      Operations operations;
      for (size_t i = 0; i < steps.size(); ++i) {
        const NessieContent& content = now.contents[i];
        const TableVersion* base = steps[i].base;
        if (base == nullptr && !content.type.empty() && content.type != kNessieTable) FailNameTaken(steps[i].name);
        if (content.metadata_location != (base != nullptr ? base->metadata_location : "")) return false;
        operations.push_back({.key = keys[i], .content_json = TableContentJson(content.id, written[i], steps[i].next)});
      }
      return tree_.Commit(now, "Commit to " + Join(names, ", "), operations) ||
             HasLanded(steps[0].name, written[0], steps[0].base == nullptr);
    });
  }

  bool SwapView(const TableName& name, const StoredView* base, const ViewMetadata& next,
                const std::string& location) override {
    const NessieReading now = tree_.Read({PartsOf(name)});
    const NessieContent& content = now.contents[0];
    if (base != nullptr ? content.metadata_location != base->metadata_location : !content.type.empty()) return false;
    const NessieOperation put{.key = PartsOf(name), .content_json = ViewContentJson(content.id, location, next)};
    return tree_.Commit(now, "Store view " + ToString(name), std::vector{put}) || ViewHasLanded(name, location);
  }

  std::optional<std::string> LocationOf(const TableName& name, std::string_view type) {
    NessieContent content = tree_.Get(PartsOf(name));
    if (content.type != type) return std::nullopt;
    return std::move(content.metadata_location);
  }

  std::vector<TableName> List(const Namespace& space, std::string_view type) {
    std::vector<TableName> names;
    for (NessieKey& key : tree_.List(space, type)) names.push_back({.space = space, .name = std::move(key.back())});
    return names;
  }

  bool Drop(const NessieKey& key, std::string_view type) {
    std::string id;  // Of the first one seen: another that takes its place meanwhile stays.
    return Change({key}, "Drop " + NamespaceToString(key), [&](const Contents& now) -> Operations {
      if (id.empty()) id = now[0].id;
      if (now[0].type != type || now[0].id != id) return {};
      return {{.key = key}};
    });
  }

  void Rename(const TableName& from, const TableName& to, std::string_view type) {
    std::string id;
    Change({PartsOf(from), PartsOf(to)}, Format("Rename {} to {}", ToString(from), ToString(to)),
           [&](const Contents& now) -> Operations {
             if (!id.empty() && now[1].id == id) return {};
             if (now[0].type != type && type == kNessieView) FailNoView(from);
             if (now[0].type != type) FailNoTable(from);
             if (!now[1].type.empty()) FailNameTaken(to);
             id = now[0].id;
             return {{.key = PartsOf(from)}, {.key = PartsOf(to), .content_json = now[0].json}};
           });
  }

  // Commits what `plan` makes of the keys' contents, planning again after a lost race or reply until it finds nothing
  // left to do. False if no commit of ours did it.
  bool Change(const std::vector<NessieKey>& keys, const std::string& message,
              const std::function<Operations(const Contents&)>& plan) {
    Backoff backoff({.retries = 6, .min_wait = Milliseconds(20)}, runtime());
    std::string doubt;
    do {
      try {
        const NessieReading now = tree_.Read(keys);
        const Operations operations = plan(now.contents);
        if (operations.empty()) return !doubt.empty();
        if (tree_.Commit(now, message, operations)) return true;
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::kOutcomeUnknown) {
          doubt = error.what();
        } else if (doubt.empty()) {
          throw;
        }
      }
    } while (backoff.Wait());
    if (doubt.empty()) Fail(ErrorKind::kConflict, "{}: other writers keep coming first", message);
    Fail(ErrorKind::kOutcomeUnknown, "{}: it may or may not have been done ({})", message, doubt);
  }

  std::string warehouse_;
  NessieTree tree_;
};

}  // namespace

std::shared_ptr<Catalog> OpenNessieCatalog(const BackEndConfig& config) {
  return std::make_shared<NessieCatalog>(config);
}

}  // namespace calve
