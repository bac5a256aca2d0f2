#include "catalog/config.h"

#include <yaml-cpp/yaml.h>

#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/limits.h"
#include "storage/local_storage.h"
#include "storage/location.h"

namespace calve {
namespace {

// YAML's aliases let a small file stand for a huge or endless tree.
constexpr int kMostConfigEntries = 10'000;

std::optional<std::string> FromEnvironment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

// `s3: {endpoint: x}` is `s3.endpoint: x`.
void FlattenInto(Properties& properties, const YAML::Node& map, const std::string& prefix, int depth, int& entries) {
  for (const auto& entry : map) {
    if (++entries > kMostConfigEntries || depth > ProcessLimits().nesting) {
      Fail(ErrorKind::kUsage, "its properties are too many or nested too deeply");
    }
    const std::string key = prefix + entry.first.Scalar();
    if (entry.second.IsSequence()) Fail(ErrorKind::kUsage, "the property {} must be a single value", Quote(key));
    if (entry.second.IsMap()) FlattenInto(properties, entry.second, key + '.', depth + 1, entries);
    if (entry.second.IsScalar()) properties[key] = entry.second.Scalar();
  }
}

struct ConfigFile {
  std::vector<std::string> catalog_names;
  std::optional<CatalogConfig> wanted;
};

std::string QuotedNames(const ConfigFile& file) {
  std::vector<std::string> names = file.catalog_names;
  for (std::string& name : names) name = Quote(name);
  return names.empty() ? "none" : Join(names, ", ");
}

ConfigFile ParseConfig(const std::string& text, const std::string& wanted_name) {
  const YAML::Node root = YAML::Load(text);
  if (root.IsNull()) return {};
  constexpr std::string_view kShape = "expected the shape `catalog: {NAME: {type: ..., uri: ...}}`";
  if (!root.IsMap()) Fail(ErrorKind::kUsage, "{}", kShape);
  const YAML::Node catalogs = root["catalog"];
  if (!catalogs && root["catalogs"]) Fail(ErrorKind::kUsage, "{}", kShape);
  if (!catalogs || catalogs.IsNull()) return {};
  if (!catalogs.IsMap()) Fail(ErrorKind::kUsage, "{}", kShape);

  ConfigFile file;
  for (const auto& entry : catalogs) {
    if (!entry.second.IsMap()) Fail(ErrorKind::kUsage, "{}", kShape);
    file.catalog_names.push_back(entry.first.Scalar());
    if (entry.first.Scalar() != wanted_name) continue;
    int entries = 0;
    FlattenInto(file.wanted.emplace(wanted_name).properties, entry.second, "", 0, entries);
  }
  return file;
}

ConfigFile ReadConfig(const std::string& path, const std::string& wanted_name) {
  try {
    return ParseConfig(LocalStorage()->ReadFile({.location = path}), wanted_name);
  } catch (const YAML::Exception& error) {
    // Only what stands before a colon: the rest quotes the file, which may hold secrets.
    Fail(ErrorKind::kUsage, "the config file {} is not valid YAML at line {}: {}", path, error.mark.line + 1,
         error.msg.substr(0, error.msg.find(':')));
  } catch (const Error& error) {
    Fail(ErrorKind::kUsage, "the config file {}: {}", path, error.what());
  }
}

std::vector<std::string> ConfigPaths(const CatalogChoice& choice) {
  if (choice.config) return {*choice.config};
  const std::optional<std::string> home = FromEnvironment("HOME");
  std::vector<std::string> paths = {"calve.yaml"};
  if (const auto folder = FromEnvironment("XDG_CONFIG_HOME")) {
    paths.push_back(JoinLocation(*folder, "calve/calve.yaml"));
  } else if (home) {
    paths.push_back(JoinLocation(*home, ".config/calve/calve.yaml"));
  }
  if (choice.catalog) {
    for (const auto& folder : {FromEnvironment("PYICEBERG_HOME"), home, std::optional<std::string>(".")}) {
      if (folder) paths.push_back(JoinLocation(*folder, ".pyiceberg.yaml"));
    }
  }
  std::erase_if(paths, [](const std::string& path) {
    std::error_code unreachable;
    return !std::filesystem::exists(path, unreachable);
  });
  return paths;
}

CatalogConfig EmbeddedCatalog(const std::string& warehouse) {
  if (warehouse.empty()) Fail(ErrorKind::kUsage, "--warehouse needs a folder");
  // SQLite needs a disk. The Hadoop catalog needs only the store.
  if (IsRemote(warehouse)) return {.name = "default", .properties = {{"type", "hadoop"}, {"warehouse", warehouse}}};
  const std::shared_ptr<Storage> storage = LocalStorage();
  const std::string folder = storage->Canonical(warehouse);
  if (const auto info = storage->Stat(folder); info && !info->is_folder) {
    Fail(ErrorKind::kUsage, "the warehouse {} is a file. Give a folder", folder);
  }
  return {.name = "default",
          .properties = {
              {"type", "sql"}, {"uri", "jdbc:sqlite:" + JoinLocation(folder, "catalog.db")}, {"warehouse", folder}}};
}

CatalogConfig NamedCatalog(const CatalogChoice& choice, const std::string& name) {
  std::vector<std::string> seen;
  for (const std::string& path : ConfigPaths(choice)) {
    ConfigFile file = ReadConfig(path, name);
    if (file.wanted) return *std::move(file.wanted);
    seen.push_back(Format("{} defines {}", path, QuotedNames(file)));
  }
  Fail(ErrorKind::kUsage, "there is no catalog {}: {}. Define it in calve.yaml or in a file given with --config",
       Quote(name), seen.empty() ? "no config file was found" : Join(seen, "; "));
}

CatalogConfig DefaultCatalog(const CatalogChoice& choice) {
  for (const std::string& path : ConfigPaths(choice)) {
    ConfigFile file = ReadConfig(path, "default");
    if (file.wanted) return *std::move(file.wanted);
    if (!file.catalog_names.empty()) {
      Fail(ErrorKind::kUsage,
           "{} defines no catalog named 'default'. Choose one of {} with --catalog, or give --warehouse", path,
           QuotedNames(file));
    }
  }
  return EmbeddedCatalog("warehouse");
}

}  // namespace

std::vector<std::string> ConfiguredCatalogs(const std::optional<std::string>& config) {
  std::vector<std::string> names;
  for (const std::string& path : ConfigPaths({.config = config})) {
    names.append_range(ReadConfig(path, "").catalog_names);
  }
  return names;
}

CatalogConfig ResolveCatalog(const CatalogChoice& flags) {
  if (flags.warehouse && flags.catalog) Fail(ErrorKind::kUsage, "give --warehouse or --catalog, not both");
  CatalogChoice choice = flags;
  if (!choice.warehouse && !choice.catalog) {
    choice.warehouse = FromEnvironment("CALVE_WAREHOUSE");
    choice.catalog = FromEnvironment("CALVE_CATALOG");
    if (choice.warehouse && choice.catalog) {
      Fail(ErrorKind::kUsage, "CALVE_WAREHOUSE and CALVE_CATALOG are both set. Choose with --warehouse or --catalog");
    }
  }
  if (choice.catalog) return NamedCatalog(choice, *choice.catalog);
  if (!choice.warehouse) return DefaultCatalog(choice);
  if (choice.config) ReadConfig(*choice.config, "default");  // Unused, but a wrong one is not passed over.
  return EmbeddedCatalog(*choice.warehouse);
}

}  // namespace calve
