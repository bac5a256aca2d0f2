#pragma once

#include <string>

#include "spec/view/view_metadata.h"
#include "sql/scope.h"

// Definitions as the SQL that would make them again, on one line and without secrets.
namespace calve {

std::string TypeToSql(const Type& type);
std::string LiteralToSql(const Type& type, const Value& value);

// "a DESC NULLS LAST, bucket(4, b) ASC NULLS FIRST"; empty if unsorted.
std::string SortOrderToSql(const TableMetadata& table);

// As Redacted(), but a property that only names a column, as write.metadata.metrics.column.token does, is no secret.
Properties ShownProperties(const Properties& properties);

std::string CreateTableSql(const Scope& scope, const FullName& name, const TableMetadata& table);
std::string CreateViewSql(const FullName& name, const ViewMetadata& view);

// Calve's own text of the query if the view has one, and otherwise the first.
ViewRepresentation QueryOfView(const ViewMetadata& view);

}  // namespace calve
