#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/data_file.h"

namespace calve {

// clang-format off
enum class Op : uint8_t {
  kTrue, kFalse, kAnd, kOr,
  kIsNull, kNotNull, kIsNaN, kNotNaN,
  kLess, kLessOrEqual, kGreater, kGreaterOrEqual, kEqual, kNotEqual, kIn, kNotIn, kStartsWith, kNotStartsWith,
};
// clang-format on

// A predicate bound to a schema, with every NOT pushed into its leaves. It follows SQL: a null passes no test but
// kIsNull, NaN equals itself and is greater than every number, and -0.0 equals 0.0.
struct Expression {
  Op op = Op::kTrue;
  FieldId field_id = 0;  // Of a column outside lists and maps.
  Type type;
  std::vector<Value> values;         // Never null. Those of kIn and kNotIn are sorted.
  std::vector<Expression> operands;  // Of kAnd and kOr.
};

// These fold constants.
Expression And(Expression a, Expression b);
Expression Or(Expression a, Expression b);

// Reads a SQL predicate. Every fault is a kUsage error that shows the place in the text.
Expression ParsePredicate(std::string_view text, const Schema& schema);

std::string ToString(const Expression& expression, const Schema& schema);

// Sorted, each once.
std::vector<FieldId> FieldsOf(const Expression& expression);

// What is known of a column in some set of rows: a manifest, a file, a row group, a page. The default knows nothing.
struct ColumnRange {
  Value
      lower;  // Of the values that are neither null nor NaN. Null if unknown. A bound need not be a value that occurs.
  Value upper;
  bool may_have_null = true;
  bool may_have_nan = true;
  bool may_have_other = true;
};

using RangeOf = std::function<ColumnRange(FieldId, const Type&)>;

// False only if no row can match.
bool MayMatch(const Expression& expression, const RangeOf& range_of);

// True only if every row matches.
bool MustMatch(const Expression& expression, const RangeOf& range_of);

// A filter on a spec's partition fields that passes every partition in which a row may match.
Expression ProjectInclusive(const Expression& expression, const PartitionSpec& spec);

// The same two questions for a file of `spec`, from its partition and its metrics.
class FileFilter {
 public:
  FileFilter(Expression expression, const PartitionSpec& spec);

  bool PartitionMayMatch(const Partition& partition) const;
  bool MayMatch(const DataFile& file) const;
  bool MustMatch(const DataFile& file) const;

 private:
  Expression expression_;
  PartitionSpec spec_;
  Expression projected_;
};

}  // namespace calve
