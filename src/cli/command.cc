#include "cli/command.h"

#include <algorithm>
#include <limits>
#include <map>

#include "base/error.h"
#include "storage/local_storage.h"
#include "storage/location.h"
#include "storage/open_storage.h"

namespace calve {
namespace {

// A table on the local disk needs no catalog, so none need be chosen.
std::shared_ptr<Storage> StorageForPath(const Context& context, const std::string& path) {
  try {
    return context.OpenStorage();
  } catch (const Error&) {
    if (IsRemote(path)) throw;
    return OpenStorage({}, context.MakeRuntime());
  }
}

}  // namespace

CatalogConfig Context::Config() const {
  CatalogConfig config = resolved ? *resolved : ResolveCatalog(choice);
  if (skips_cache) config.properties.erase("io.cache.dir");
  return config;
}

std::shared_ptr<Catalog> Context::OpenCatalog() const {
  return opened ? opened : calve::OpenCatalog(Config(), MakeRuntime());
}

std::shared_ptr<Storage> Context::OpenStorage() const {
  return calve::OpenStorage({.properties = Config().properties}, MakeRuntime());
}

Table Context::OpenTable(const std::string& name_or_path) const {
  // What could be a name is one, so that a file called demo.events never hides the table.
  const bool is_quoted = name_or_path.find_first_of("`\"") != std::string::npos;
  const bool cannot_be_name =
      !name_or_path.contains('.') || name_or_path.starts_with('.') || name_or_path.contains(".metadata.json");
  if ((name_or_path.contains('/') && !is_quoted) || (cannot_be_name && LocalStorage()->Stat(name_or_path))) {
    return Table::ReadOnly(LoadFromPath(StorageForPath(*this, name_or_path), name_or_path), MakeRuntime());
  }
  return Table::Load(OpenCatalog(), ParseTableName(name_or_path), MakeRuntime());
}

CLI::App& AddCommand(CLI::App& parent, const std::string& name, const std::string& summary,
                     const std::vector<std::string>& examples) {
  CLI::App& command = *parent.add_subcommand(name, summary);
  command.fallthrough();
  command.footer("Examples:\n  " + Join(examples, "\n  "));
  return command;
}

void AddTableOrPath(CLI::App& command, std::string& table) {
  command.add_option("TABLE", table, "NAMESPACE.NAME, or the path of a table's folder or metadata file")
      ->type_name("")
      ->required();
}

void AddOutputFlag(CLI::App& command, OutputForm& form, const std::vector<std::string>& forms) {
  const auto set = [&form, forms](const std::string& name) {
    static const std::map<std::string, OutputForm> kForms = {{"table", OutputForm::kTable},
                                                             {"json", OutputForm::kJson},
                                                             {"csv", OutputForm::kCsv},
                                                             {"parquet", OutputForm::kParquet},
                                                             {"arrow", OutputForm::kArrow}};
    if (!std::ranges::contains(forms, name)) {
      Fail(ErrorKind::kUsage, "--output takes one of {}, not {}", Join(forms, ", "), Quote(name));
    }
    form = kForms.at(name);
  };
  command.add_option_function<std::string>("--output", set, Join(forms, ", ") + " (default: table)")->type_name("FORM");
}

CLI::Option* AddNumberFlag(CLI::App& command, const std::string& name, int64_t least, int64_t most,
                           const std::function<void(int64_t)>& set, const std::string& help) {
  const auto parse = [=](const std::string& text) {
    const std::optional<int64_t> number = ParseInteger(text);
    if (!number || *number < least || *number > most) {
      const bool unbounded = most == std::numeric_limits<int64_t>::max();
      Fail(ErrorKind::kUsage, "{} takes a whole number from {} {}, not {}", name, least,
           unbounded ? "up" : Format("to {}", most), Quote(text));
    }
    set(*number);
  };
  return command.add_option_function<std::string>(name, parse, help)->type_name("N");
}

CLI::Option* AddSizeFlag(CLI::App& command, const std::string& name, const std::function<void(int64_t)>& set,
                         const std::string& help) {
  const auto parse = [=](const std::string& text) {
    const std::optional<int64_t> bytes = ParseByteSize(text);
    if (!bytes || *bytes <= 0) Fail(ErrorKind::kUsage, "{} takes a size such as 512MiB, not {}", name, Quote(text));
    set(*bytes);
  };
  return command.add_option_function<std::string>(name, parse, help)->type_name("SIZE");
}

void AddMemoryFlags(CLI::App& command, const std::function<void(int64_t)>& set_limit, std::string& spill_folder) {
  AddSizeFlag(command, "--memory-limit", set_limit, "Default: 1GiB");
  command.add_option("--spill-dir", spill_folder, "For temporary files (default: TMPDIR)")
      ->type_name("DIR")
      ->check(CLI::ExistingDirectory.description(""));
}

}  // namespace calve
