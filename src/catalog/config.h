#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/runtime.h"
#include "catalog/catalog.h"

// Which catalog a user means, and how to open it.
namespace calve {

// The flags of the same names.
struct CatalogChoice {
  std::optional<std::string> warehouse;
  std::optional<std::string> catalog;
  std::optional<std::string> config;
};

struct CatalogConfig {
  std::string name;
  Properties properties;  // With PyIceberg's names: type, uri, warehouse, ...
};

// A flag decides; then CALVE_WAREHOUSE or CALVE_CATALOG; then the catalog "default", if a config file of Calve's own
// defines any; then ./warehouse. The files are `config` alone if given, and otherwise ./calve.yaml, calve/calve.yaml in
// the user's config folder and, only for a catalog asked for by name, .pyiceberg.yaml. A wrong choice is kUsage.
CatalogConfig ResolveCatalog(const CatalogChoice& flags);

// The names of the catalogs in `config` or, without it, in Calve's own config files.
std::vector<std::string> ConfiguredCatalogs(const std::optional<std::string>& config);

// Reads and creates nothing yet. A type that Calve lacks is a kUsage error.
std::shared_ptr<Catalog> OpenCatalog(const CatalogConfig& config, Runtime runtime);

// As OpenCatalog(), with the storage through which the catalog reads and writes metadata files.
std::shared_ptr<Catalog> OpenCatalogOn(std::shared_ptr<Storage> storage, const CatalogConfig& config, Runtime runtime);

}  // namespace calve
