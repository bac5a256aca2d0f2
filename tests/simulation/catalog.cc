#include <ranges>
#include <utility>

#include "base/error.h"
#include "catalog/file_catalog.h"
#include "catalog/forwarding_catalog.h"
#include "catalog/hadoop/hadoop_catalog.h"
#include "simulation/process.h"

namespace calve::simulation {
namespace {

// The SQL catalog, with a map in the place of its database.
class PointerCatalog final : public FileCatalog {
 public:
  explicit PointerCatalog(Process& process)
      : FileCatalog(process.storage(), process.runtime()), process_(process), pointers_(process.world().pointers()) {}

  std::string Describe() const override { return "a simulated catalog"; }
  std::vector<Namespace> ListNamespaces(const Namespace& /*parent*/) override { return {}; }
  bool CreateNamespace(const Namespace& /*space*/) override { return false; }

  std::vector<TableName> ListTables(const Namespace& /*space*/) override {
    return pointers_ | std::views::keys | std::ranges::to<std::vector>();
  }

  TableSite SiteFor(const TableName& name) override {
    return {.location = Format("{}/db/{}", World::kWarehouse, name.name), .storage = storage()};
  }

  bool DropNamespace(const Namespace& /*space*/) override { Refuse(); }
  bool DropTable(const TableName& /*name*/) override { Refuse(); }
  void RenameTable(const TableName& /*from*/, const TableName& /*to*/) override { Refuse(); }
  void RegisterTable(const TableName& /*name*/, const std::string& /*location*/) override { Refuse(); }

 protected:
  std::optional<std::string> Locate(const TableName& name) override {
    process_.Before(simulation::Step::kRead, "the catalog");
    return Pointer(name);
  }

  Swapped Publish(const TableName& name, const TableVersion* base, const TableMetadata& next) override {
    const std::string location = WriteMetadataFile(base, next);
    process_.Before(simulation::Step::kWrite, "the catalog");
    if (Pointer(name).value_or("") != (base != nullptr ? base->metadata_location : "")) {
      storage()->DeleteQuietly({&location, 1});
      return LostRace();
    }
    pointers_[name] = location;
    return {.outcome = Outcome::kApplied, .location = location};
  }

 private:
  [[noreturn]] static void Refuse() { Fail(ErrorKind::kUsage, "no simulated process has a reason to do this"); }

  std::optional<std::string> Pointer(const TableName& name) const {
    const auto found = pointers_.find(name);
    return found != pointers_.end() ? std::optional(found->second) : std::nullopt;
  }

  Process& process_;
  std::map<TableName, std::string>& pointers_;
};

// What a network does to commits.
class DistantCatalog final : public ForwardingCatalog {
 public:
  DistantCatalog(Process& process, std::shared_ptr<Catalog> real)
      : ForwardingCatalog(std::move(real)), process_(process) {}

  std::optional<TableVersion> Load(const TableName& name, const TableVersion* known) override {
    std::optional<TableVersion> version = real()->Load(name, known);
    if (version && process_.program()) process_.world().NoteAcknowledged(name, *version->metadata);
    return version;
  }

  CommitResult Commit(const TableName& name, const CommitRequest& request, const TableVersion* known) override {
    World& world = process_.world();
    const Fault fault = process_.Before(Step::kSwap, name.name);
    if (fault == Fault::kLateCommit) {
      world.Launch("late-commit", [name, request](Process& server) {
        Dice& dice = server.world().dice();
        server.runtime().clock->Sleep(Milliseconds(dice.Below(size_t{1} << dice.Between(3, 12))));
        server.catalog()->Commit(name, request, nullptr);
      });
    }
    if (fault == Fault::kLateCommit || fault == Fault::kLostRequest) return NoAnswer();
    CommitResult result = real()->Commit(name, request, known);
    if (result.outcome == Outcome::kApplied) {
      world.NoteAcknowledged(name, *result.table.metadata);
      world.Say(Format("{} has committed {}", process_.name(), result.table.metadata_location));
    }
    return fault == Fault::kLostReply ? NoAnswer() : result;
  }

 private:
  static CommitResult NoAnswer() { return {.outcome = Outcome::kUnknown, .reason = "there was no answer"}; }

  Process& process_;
};

}  // namespace

std::shared_ptr<Catalog> CatalogOf(Process& process) {
  return std::make_shared<DistantCatalog>(
      process, process.world().is_hadoop()
                   ? OpenHadoopCatalog(std::string(World::kWarehouse), process.storage(), process.runtime())
                   : std::make_shared<PointerCatalog>(process));
}

}  // namespace calve::simulation
