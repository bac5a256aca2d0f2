#pragma once

#include <string>

#include "sql/scope.h"
#include "sql/text/syntax.h"

// How catalogs come into a session.
namespace calve {

// From the options of Flink's CREATE CATALOG.
CatalogConfig CatalogFromOptions(const Statement& statement, const std::string& name, const OptionList& options);

const OpenedCatalog& AddCatalog(Scope& scope, const std::string& name, CatalogConfig config);

// A catalog of the session or, opened now, one of the config files. Otherwise kUsage.
const OpenedCatalog& RequireCatalog(Scope& scope, const std::string& name);

// Opens the catalogs of Calve's config files that the statement names.
void OpenMentionedCatalogs(Scope& scope, const Statement& statement);

}  // namespace calve
