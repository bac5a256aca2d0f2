#include "cli/command.h"
#include "cli/print.h"

namespace calve {
namespace {

struct ListFlags {
  std::string space;
  OutputForm form = OutputForm::kTable;
};

void ListBelow(Catalog& catalog, const Namespace& space, std::vector<ResultRow>& rows) {
  for (const TableName& table : catalog.ListTables(space))
    rows.push_back({{"name", ToString(table)}, {"type", "table"}});
  for (const Namespace& inner : catalog.ListNamespaces(space)) {
    rows.push_back({{"name", NamespaceToString(inner)}, {"type", "namespace"}});
    ListBelow(catalog, inner, rows);
  }
}

}  // namespace

void AddListCommand(CLI::App& program, Context& context) {
  CLI::App& command =
      AddCommand(program, "list", "List namespaces and tables", {"calve list", "calve list demo --output json"});
  const auto flags = std::make_shared<ListFlags>();
  command.add_option("NAMESPACE", flags->space, "Only what lies in this namespace")->type_name("");
  AddOutputFlag(command, flags->form);
  command.callback([flags, &context] {
    std::vector<ResultRow> rows;
    ListBelow(*context.OpenCatalog(), flags->space.empty() ? Namespace() : ParseNamespace(flags->space), rows);
    PrintRows(flags->form, {"name", "type"}, rows);
  });
}

}  // namespace calve
