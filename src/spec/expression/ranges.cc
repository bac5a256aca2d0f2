#include <algorithm>
#include <limits>

#include "base/error.h"
#include "spec/expression/leaf.h"
#include "spec/metadata_columns.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

bool SqlLess(const Value& a, const Value& b) { return CompareAsSql(a, b) < 0; }

// Whether a value that is not null may pass `op`, which is the leaf's test or its negation, given bounds on the value.
bool MayPassBetween(Op op, const std::vector<Value>& values, const Value& lower, const Value& upper) {
  const bool bounded = !IsNull(lower) && !IsNull(upper);
  const auto starts_with_prefix = [&](const Value& bound) {
    const auto* text = std::get_if<std::string>(&bound);
    return text != nullptr && text->starts_with(std::get<std::string>(values[0]));
  };
  switch (op) {
    case Op::kIsNull:
      return false;
    case Op::kIsNaN:
      return IsNaN(lower);
    case Op::kNotNaN:
      return !IsNaN(lower);
    case Op::kLess:
      return IsNull(lower) || SqlLess(lower, values[0]);
    case Op::kLessOrEqual:
      return IsNull(lower) || !SqlLess(values[0], lower);
    case Op::kGreater:
      return IsNull(upper) || SqlLess(values[0], upper);
    case Op::kGreaterOrEqual:
      return IsNull(upper) || !SqlLess(upper, values[0]);
    case Op::kEqual:
    case Op::kIn: {
      const auto first = std::ranges::lower_bound(values, lower, SqlLess);
      return first != values.end() && (IsNull(upper) || !SqlLess(upper, *first));
    }
    case Op::kNotEqual:
    case Op::kNotIn:
      return !bounded || CompareAsSql(lower, upper) != 0 || !std::ranges::binary_search(values, lower, SqlLess);
    case Op::kStartsWith:
      return (IsNull(upper) || !SqlLess(upper, values[0])) && (SqlLess(lower, values[0]) || starts_with_prefix(lower));
    case Op::kNotStartsWith:
      return !starts_with_prefix(lower) || !starts_with_prefix(upper);
    default:
      return true;
  }
}

bool MayPass(Op op, const Expression& leaf, const ColumnRange& range) {
  if (op == Op::kIsNull) return range.may_have_null;
  if (range.may_have_nan && IsReal(leaf.type)) {
    const Value nan = std::numeric_limits<double>::quiet_NaN();
    if (MayPassBetween(op, leaf.values, nan, nan)) return true;
  }
  if (IsNaN(range.lower) || IsNaN(range.upper)) return true;
  return range.may_have_other && MayPassBetween(op, leaf.values, range.lower, range.upper);
}

template <typename LeafTest>
bool Holds(const Expression& expression, const LeafTest& test) {
  if (expression.op == Op::kTrue || expression.op == Op::kFalse) return expression.op == Op::kTrue;
  if (expression.op != Op::kAnd && expression.op != Op::kOr) return test(expression);
  const bool decisive = expression.op == Op::kOr;
  for (const Expression& operand : expression.operands) {
    if (Holds(operand, test) == decisive) return decisive;
  }
  return !decisive;
}

bool PartitionPasses(const Expression& leaf, const Partition& partition) {
  const auto at = static_cast<size_t>(-1 - leaf.field_id);
  if (at >= partition.size()) return true;
  const Value& value = partition[at];
  return IsNull(value) ? leaf.op == Op::kIsNull : MayPassBetween(leaf.op, leaf.values, value, value);
}

bool FileMayPass(const Expression& expression, const DataFile& file) {
  return Holds(expression, [&](const Expression& leaf) {
    if (leaf.field_id < 0) return PartitionPasses(leaf, file.partition);
    return MayPass(leaf.op, leaf, RangeInFile(file, leaf.field_id, leaf.type));
  });
}

}  // namespace

ColumnRange RangeBetween(const Type& type, const std::optional<std::string>& lower,
                         const std::optional<std::string>& upper) {
  if (!IsComparable(type) || type.id == TypeId::kUuid) return {};  // Writers disagree on the order of UUIDs.
  ColumnRange range;
  try {
    if (lower) range.lower = FromBytes(type, *lower);
    if (upper) range.upper = FromBytes(type, *upper);
  } catch (const Error&) {
    return {};  // The rows themselves will tell.
  }
  const bool reversed = !IsNull(range.upper) && SqlLess(range.upper, range.lower);
  if (reversed || IsNaN(range.lower) || IsNaN(range.upper)) return {};
  return range;
}

ColumnRange RangeInFile(const DataFile& file, FieldId id, const Type& type) {
  const ColumnMetrics* metrics = file.FindMetrics(id);
  const bool inherited = id == kRowIdColumnId || id == kLastUpdatedColumnId;  // A stored null stands for a number.
  if (metrics == nullptr || type.is_nested() || inherited) return {};
  ColumnRange range = RangeBetween(type, metrics->lower, metrics->upper);
  // Some writers leave out of both counts the rows in which a struct above the column is null.
  range.may_have_null = metrics->nulls != 0 || metrics->values.value_or(file.record_count) != file.record_count;
  if (metrics->values && metrics->nulls) {
    const int64_t present = *metrics->values - *metrics->nulls;
    range.may_have_nan = present != 0;
    range.may_have_other = present != metrics->nans.value_or(0) || metrics->lower.has_value();
  }
  if (metrics->nans) range.may_have_nan = *metrics->nans != 0;
  return range;
}

bool MayMatch(const Expression& expression, const RangeOf& range_of) {
  return Holds(expression,
               [&](const Expression& leaf) { return MayPass(leaf.op, leaf, range_of(leaf.field_id, leaf.type)); });
}

bool MustMatch(const Expression& expression, const RangeOf& range_of) {
  return Holds(expression, [&](const Expression& leaf) {
    const ColumnRange range = range_of(leaf.field_id, leaf.type);
    return (leaf.op == Op::kIsNull || !range.may_have_null) && !MayPass(Negated(leaf.op), leaf, range);
  });
}

FileFilter::FileFilter(const Expression& expression, const PartitionSpec& spec) {
  PartitionSpec by_place = spec;
  for (FieldId id = 0; PartitionField& field : by_place.fields) field.field_id = --id;
  const auto with_partition = [&](const Expression& leaf) { return And(ProjectInclusive(leaf, by_place), leaf); };
  on_partition_ = ProjectInclusive(expression, by_place);
  matching_ = MapLeaves(expression, with_partition);
  failing_ = MapLeaves(Complement(expression), with_partition);
}

bool FileFilter::PartitionMayMatch(const Partition& partition) const {
  return Holds(on_partition_, [&](const Expression& leaf) { return PartitionPasses(leaf, partition); });
}

bool FileFilter::MayMatch(const DataFile& file) const { return FileMayPass(matching_, file); }

bool FileFilter::MustMatch(const DataFile& file) const { return !FileMayPass(failing_, file); }

}  // namespace calve
