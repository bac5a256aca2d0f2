#pragma once

#include <optional>
#include <string>

#include "spec/expression.h"

// Literals of a predicate, and where they fall among the values of a column.
namespace calve {

struct Literal {
  // kString takes the type of its column. The last four are written with a word in front, as in DATE '2026-01-01'.
  enum class Kind : uint8_t { kNull, kBoolean, kNumber, kString, kInstant, kTime, kUuid, kBytes };

  Kind kind = Kind::kNull;
  std::string text;
};

struct LiteralPlace {
  Value floor;  // The type's greatest value that is not above the literal. Null if all are above it.
  bool exact = false;
};

// Nothing if the literal is not of the column's kind. A float column rounds it to its own precision.
std::optional<LiteralPlace> PlaceLiteral(const Literal& literal, const Type& type);

// `column op literal` for one of the six comparisons, using only values that the column can hold.
Expression CompareWith(Op op, const Field& column, const LiteralPlace& place);

}  // namespace calve
