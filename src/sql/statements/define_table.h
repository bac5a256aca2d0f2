#pragma once

#include <string_view>
#include <vector>

#include "sql/scope.h"
#include "sql/text/create_table.h"

namespace calve {

// Whether a property describes the rows or files of its table, and so is not part of a definition.
bool IsPropertyOfContents(std::string_view key);

// Refuses credentials, and the keys that Flink or Spark would act on and not store.
void CheckTableOptions(const Statement& statement, const OptionList& options);

// The table that the statement names. No view may have its name.
FullName NameOfNewTable(const Scope& scope, const CreateTableStatement& statement);

// Creates the table as the statement defines it or, after OR REPLACE, gives an existing one that definition and no
// rows. `query_columns` are those of its AS query, if it has one. Field ids are assigned here: read them from the
// table once this is staged. IF NOT EXISTS is for the caller.
Change DefineTable(Scope& scope, const CreateTableStatement& statement, std::vector<Field> query_columns = {});

}  // namespace calve
