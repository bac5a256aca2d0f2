#pragma once

#include <string>

#include "spec/schema.h"

// Columns as a Hive Metastore and Glue list them. They are there for display: no engine reads a table by them.
namespace calve {

// Hive 2, like Glue, has no type for a timestamp with a zone.
std::string HiveTypeOf(const Type& type, bool for_hive2);

// On one line and cut short, since a server would refuse the whole commit for a comment that it cannot hold.
std::string HiveComment(std::string text);

}  // namespace calve
