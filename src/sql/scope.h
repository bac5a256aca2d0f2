#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "catalog/config.h"
#include "sql/text/statement.h"
#include "sql/write/transaction.h"

namespace calve {

struct FullName {
  std::string catalog;
  TableName table;

  auto operator<=>(const FullName&) const = default;
};

struct OpenedCatalog {
  CatalogConfig config;
  std::shared_ptr<Catalog> catalog;
  Namespace default_space = {"default"};  // Current after USE CATALOG. It need not exist.
};

// A table or view that the engine holds until the session ends.
struct Temporary {
  std::string name;
  bool is_view = false;
  Statement source;  // What created it.
};

// CREATE TEMPORARY TABLE ... WITH ('connector' = ...): a description of something outside the catalogs.
struct ConnectorTable;

// What the statements of one session share.
struct Scope {
  Runtime runtime;
  int64_t memory_limit = int64_t{1} << 30;
  std::string spill_folder;

  std::optional<std::string> config_file;  // For catalogs that are opened by name.
  std::map<std::string, OpenedCatalog> catalogs;
  std::string current_catalog;
  Namespace current_space;

  Properties settings;  // From SET 'key' = 'value'.
  std::map<std::string, std::shared_ptr<const ConnectorTable>> connector_tables;
  std::map<std::string, Temporary> temporaries;  // By FoldName().
  SqlTransaction transaction;

  // Set from any thread or a signal handler, to end the running statement.
  std::atomic<bool> interrupted = false;

  // The table that a dotted name means, whether or not it exists. Three or more parts begin with a catalog if there is
  // one of that name. One part needs a current namespace, or is a kUsage error.
  FullName Resolve(std::vector<std::string> parts) const;

  // kNotFound if there is none of that name.
  const OpenedCatalog& CatalogNamed(const std::string& name) const;
};

}  // namespace calve
