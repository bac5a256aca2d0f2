#include "stream/retype.h"

#include "base/log.h"
#include "cli/command.h"
#include "spec/ddl.h"

namespace calve {
namespace {

struct RetypeFlags {
  std::string table;
  std::string column;
  std::string type;
  int64_t memory_limit = int64_t{1} << 30;
};

}  // namespace

void AddRetypeCommand(CLI::App& program, Context& context) {
  CLI::App& command =
      AddCommand(program, "retype", "Give a column another type, rewriting the table if need be",
                 {"calve retype demo.events user_id STRING", "calve retype demo.orders total 'DECIMAL(12, 2)'"});
  const auto flags = std::make_shared<RetypeFlags>();
  command.add_option("TABLE", flags->table, "NAMESPACE.NAME")->type_name("")->required();
  command.add_option("COLUMN", flags->column, "Its name, or a path such as address.zip")->type_name("")->required();
  command.add_option("TYPE", flags->type, "As in --schema. It must hold every value exactly")
      ->type_name("")
      ->required();
  AddSizeFlag(command, "--memory-limit", [flags](int64_t bytes) { flags->memory_limit = bytes; }, "Default: 1GiB");
  command.callback([flags, &context] {
    const Type type = ParseTypeName(flags->type);
    Table table = Table::Load(context.OpenCatalog(), ParseTableName(flags->table), context.MakeRuntime());
    const int64_t rows = RetypeColumn(table, flags->column, type, flags->memory_limit);
    Log(LogLevel::kNotice, Format("column {} of {} is now {}; {} rewritten", Quote(flags->column), table.Label(),
                                  ToString(type), Plural(rows, "row")));
  });
}

}  // namespace calve
