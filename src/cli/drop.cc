#include "table/drop.h"

#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"

namespace calve {
namespace {

struct DropFlags {
  std::string table;
  bool purge = false;
};

}  // namespace

void AddDropCommand(CLI::App& program, Context& context) {
  CLI::App& command = AddCommand(program, "drop", "Take a table out of the catalog",
                                 {"calve drop demo.events", "calve drop demo.events --purge"});
  const auto flags = std::make_shared<DropFlags>();
  command.add_option("TABLE", flags->table, "NAMESPACE.NAME")->type_name("")->required();
  command.add_flag("--purge", flags->purge, "Delete its files too");
  command.callback([flags, &context] {
    const TableName name = ParseTableName(flags->table);
    DropTable(*context.OpenCatalog(), name, flags->purge);
    Log(LogLevel::kNotice, Format("dropped {}{}", ToString(name), flags->purge ? "" : "; its data files remain"));
  });
}

}  // namespace calve
