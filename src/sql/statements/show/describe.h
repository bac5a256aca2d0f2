#pragma once

#include <string>

#include "sql/statements/objects.h"

namespace calve {

// The pattern of SHOW ... [NOT] LIKE. By default it matches all.
struct NamePattern {
  std::string text = "%";
  bool is_negated = false;
  bool ignores_case = false;

  bool Matches(const std::string& name) const;
};

// The columns of a table, a view or a metadata table.
void ShowColumns(const StatementRun& run, const WrittenName& name, const NamePattern& pattern = {});

}  // namespace calve
