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

// True exactly where `expression` is not, so unlike SQL's NOT it passes the nulls that `expression` fails.
Expression Complement(const Expression& expression);

// The expression with each test of a column replaced.
Expression MapLeaves(const Expression& expression, const std::function<Expression(const Expression&)>& replace);

// Reads a SQL predicate. Every fault is a kUsage error that shows the place in the text.
Expression ParsePredicate(std::string_view text, const Schema& schema);

std::string ToString(const Expression& expression, const Schema& schema);

// Sorted, each once.
std::vector<FieldId> FieldsOf(const Expression& expression);

// What is known of a column in some set of rows: a manifest, a file, a row group, a page. The default knows nothing.
struct ColumnRange {
  // Of the values that are neither null nor NaN. Null if unknown. A bound need not be a value that occurs.
  Value lower;
  Value upper;
  bool may_have_null = true;
  bool may_have_nan = true;
  bool may_have_other = true;
};

// From bounds as manifests hold them. Those that cannot be trusted or read are left unknown.
ColumnRange RangeBetween(const Type& type, const std::optional<std::string>& lower,
                         const std::optional<std::string>& upper);

// What a file's metrics say of a column outside lists and maps.
ColumnRange RangeInFile(const DataFile& file, FieldId id, const Type& type);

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
  FileFilter(const Expression& expression, const PartitionSpec& spec);

  bool PartitionMayMatch(const Partition& partition) const;
  bool MayMatch(const DataFile& file) const;
  bool MustMatch(const DataFile& file) const;

 private:
  // In these, the field id -1 - i stands for the value of the spec's field i.
  Expression on_partition_;
  Expression matching_;
  Expression failing_;
};

}  // namespace calve
