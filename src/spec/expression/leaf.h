#pragma once

#include <compare>

#include "spec/expression.h"

// What the parts of the expression code share. A leaf is a test of one column.
namespace calve {

inline Expression Constant(bool value) { return {.op = value ? Op::kTrue : Op::kFalse}; }

// Sorts the values of kIn and kNotIn, and gives a simpler test where there is one value or none.
Expression MakeLeaf(Op op, FieldId id, const Type& type, std::vector<Value> values = {});

// SQL's NOT of a leaf's test.
Op Negated(Op op);

// As Compare(), but -0.0 equals 0.0.
std::strong_ordering CompareAsSql(const Value& a, const Value& b);

// Whether values of the type have an order, and so can be compared with a literal.
bool IsComparable(const Type& type);

inline bool IsReal(const Type& type) { return type.id == TypeId::kFloat || type.id == TypeId::kDouble; }

}  // namespace calve
