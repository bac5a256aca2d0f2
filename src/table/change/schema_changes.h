#pragma once

#include <string>
#include <variant>
#include <vector>

#include "table/commit/commit.h"

// Schema evolution. A column is named by its dotted path, as in "place.lat", "tags.element" or "scores.value.max".
namespace calve {

namespace column {

// Adds `field`, under fresh ids, to the struct at `parent`, or to the table if that is empty. Existing rows read its
// initial default, without which it cannot be required.
struct Add {
  std::string parent;
  Field field;
};

// clang-format off
struct Drop { std::string path; };
struct Rename { std::string path; std::string name; };
struct Move { std::string path; std::string after; };  // After a column of the same struct; first if that is empty.
struct Widen { std::string path; Type type; };
struct MakeOptional { std::string path; };
struct SetDoc { std::string path; std::string doc; };
struct SetWriteDefault { std::string path; Value value; };
struct SetIdentifiers { std::vector<std::string> paths; };
// clang-format on

}  // namespace column

using ColumnEdit = std::variant<column::Add, column::Drop, column::Rename, column::Move, column::Widen,
                                column::MakeOptional, column::SetDoc, column::SetWriteDefault, column::SetIdentifiers>;

// Makes the edits in order, each seeing the last, as one new schema. The name mapping and the properties of single
// columns follow. Refuses what would break the table's key, partitioning or sort order, or its reading by any engine.
Change AlterColumns(std::vector<ColumnEdit> edits);

}  // namespace calve
