#pragma once

#include <string>

#include "spec/ddl.h"
#include "spec/sql_tokens.h"

// The parts of ddl.h, for parsers of whole statements.
namespace calve {

// A type and its NOT NULL, as a field without a name. Its ids are not assigned.
Field TakeColumnType(SqlTokens& tokens);

// "place.lat"
std::string TakeColumnPath(SqlTokens& tokens);

PartitionTerm TakePartitionTerm(SqlTokens& tokens);

// "bucket(16, id)"
std::string DescribePartitionTerm(const Transform& transform, const std::string& column);

}  // namespace calve
