#include "catalog/catalog.h"

#include "base/error.h"

namespace calve {
namespace {

[[noreturn]] void FailLacking(const Catalog& catalog, std::string_view feature) {
  Fail(ErrorKind::kUsage, "{} has no {}", catalog.Describe(), feature);
}

}  // namespace

Properties Catalog::NamespaceProperties(const Namespace& space) {
  ListTables(space);  // Fails if there is no such namespace.
  return {};
}

void Catalog::UpdateNamespaceProperties(const Namespace& /*space*/, const Properties& /*set*/,
                                        const std::vector<std::string>& /*removed*/) {
  FailLacking(*this, "namespace properties");
}

CommitResult Catalog::CommitAll(const std::vector<TableCommit>& /*commits*/) {
  FailLacking(*this, "commits to several tables at once");
}

std::vector<TableName> Catalog::ListViews(const Namespace& /*space*/) { return {}; }

std::optional<StoredView> Catalog::LoadView(const TableName& /*name*/) { return std::nullopt; }

void Catalog::PutView(const TableName& /*name*/, const StoredView* /*base*/, const ViewVersion& /*version*/,
                      const Schema& /*schema*/, const Properties& /*properties*/) {
  FailLacking(*this, "views");
}

bool Catalog::DropView(const TableName& /*name*/) { return false; }

void Catalog::RenameView(const TableName& /*from*/, const TableName& /*to*/) { FailLacking(*this, "views"); }

}  // namespace calve
