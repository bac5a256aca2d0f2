#include <utility>

#include "base/iso8601.h"
#include "spec/expression/leaf.h"

namespace calve {
namespace {

// Turns a test of a source column into a test of one partition field that every matching row passes.
class LeafProjector {
 public:
  LeafProjector(const Expression& leaf, const PartitionField& field)
      : leaf_(&leaf), field_(&field), kind_(field.transform.kind), source_(leaf.type.id) {}

  Expression Project() const {
    const Op op = leaf_->op;
    if (kind_ == TransformKind::kIdentity || op == Op::kIsNull) return Test(op, leaf_->values);
    if (op == Op::kEqual || op == Op::kIn) {
      std::vector<Value> partitions;
      for (const Value& value : leaf_->values) AddPartitionsOf(value, partitions);
      return Test(Op::kIn, std::move(partitions));
    }
    if (kind_ == TransformKind::kBucket) return Test(Op::kNotNull);
    if (op == Op::kLess || op == Op::kLessOrEqual) return AtMost(Stepped(op == Op::kLess ? -1 : 0));
    if (op == Op::kGreater || op == Op::kGreaterOrEqual) return AtLeast(Stepped(op == Op::kGreater ? 1 : 0));
    if (op == Op::kStartsWith) return Test(op, {Apply(leaf_->values[0])});
    if (op == Op::kNotStartsWith && Apply(leaf_->values[0]) == leaf_->values[0]) return Test(op, leaf_->values);
    return Test(Op::kNotNull);
  }

 private:
  Expression Test(Op op, std::vector<Value> values = {}) const {
    return MakeLeaf(op, field_->field_id, ResultType(field_->transform, leaf_->type), std::move(values));
  }

  Value Apply(const Value& value) const { return ApplyTransform(field_->transform, leaf_->type, value); }
  int64_t ApplyAs(TypeId type, int64_t value) const { return ApplyToInteger(field_->transform, type, value); }

  // The literal's neighbour, where the type has neighbours.
  Value Stepped(int step) const {
    const Value& value = leaf_->values[0];
    if (const auto* unscaled = std::get_if<Int128>(&value)) return *unscaled + step;
    const auto* integer = std::get_if<int64_t>(&value);
    int64_t next = 0;
    if (integer == nullptr || __builtin_add_overflow(*integer, step, &next)) return value;
    const bool narrow = source_ == TypeId::kInt || source_ == TypeId::kDate;
    return narrow && !std::in_range<int32_t>(next) ? value : Value(next);
  }

  bool counts_time() const {
    const bool keeps_date = kind_ == TransformKind::kDay && source_ == TypeId::kDate;
    return kind_ >= TransformKind::kYear && kind_ <= TransformKind::kHour && !keeps_date;
  }
  bool counts_micros() const { return source_ == TypeId::kTimestamp || source_ == TypeId::kTimestampTz; }
  bool truncates_integer() const {
    return kind_ == TransformKind::kTruncate && (source_ == TypeId::kInt || source_ == TypeId::kLong);
  }

  // Before 1970, old releases of Iceberg Java put a time one partition too high, and newer ones put some times in a
  // partition's first second one too low.
  Value HighestPartitionOf(const Value& value) const {
    Value partition = Apply(value);
    if (counts_time() && std::get<int64_t>(partition) < 0) ++std::get<int64_t>(partition);
    return partition;
  }
  Value LowestPartitionOf(const Value& value) const {
    if (!counts_time() || source_ == TypeId::kDate) return Apply(value);
    const int64_t time = std::get<int64_t>(value);
    const int64_t second = counts_micros() ? kMicrosPerSecond : kNanosPerSecond;
    return Apply(time < 0 && time >= INT64_MIN + second ? time - second : time);
  }

  void AddPartitionsOf(const Value& value, std::vector<Value>& partitions) const {
    partitions.push_back(Apply(value));
    if (counts_time()) partitions.insert(partitions.end(), {LowestPartitionOf(value), HighestPartitionOf(value)});
    if (truncates_integer() && std::in_range<int32_t>(std::get<int64_t>(value))) {
      partitions.emplace_back(ApplyAs(TypeId::kInt, std::get<int64_t>(value)));  // The column may have been an int.
    }
  }

  // Truncating the lowest integers wraps round, and so does the hour of a time 245,000 years away.
  bool Wraps(const Value& value) const {
    if (truncates_integer()) return ApplyAs(source_, std::get<int64_t>(value)) > std::get<int64_t>(value);
    return hours_can_wrap() && !std::in_range<int32_t>((std::get<int64_t>(value) / (3600 * kMicrosPerSecond)) * 2);
  }
  bool hours_can_wrap() const { return kind_ == TransformKind::kHour && counts_micros(); }

  Expression AtMost(const Value& value) const {
    if (Wraps(value)) return Test(Op::kNotNull);
    std::vector<Value> wrapped;
    if (truncates_integer()) {
      for (const int64_t lowest : {ApplyAs(TypeId::kInt, INT32_MIN),
                                   source_ == TypeId::kLong ? ApplyAs(TypeId::kLong, INT64_MIN) : int64_t{0}}) {
        if (lowest > 0) wrapped.emplace_back(lowest);
      }
    }
    return Or(Test(Op::kLessOrEqual, {HighestPartitionOf(value)}),
              hours_can_wrap() ? Test(Op::kGreaterOrEqual, {Apply(INT64_MIN)}) : Test(Op::kIn, std::move(wrapped)));
  }

  Expression AtLeast(const Value& value) const {
    if (Wraps(value)) return Test(Op::kNotNull);
    return Or(Test(Op::kGreaterOrEqual, {LowestPartitionOf(value)}),
              hours_can_wrap() ? Test(Op::kLessOrEqual, {Apply(INT64_MAX)}) : Constant(false));
  }

  const Expression* leaf_;
  const PartitionField* field_;
  TransformKind kind_;
  TypeId source_;
};

}  // namespace

Expression ProjectInclusive(const Expression& expression, const PartitionSpec& spec) {
  return MapLeaves(expression, [&](const Expression& leaf) {
    Expression projected;
    for (const PartitionField& field : spec.fields) {
      const bool tells = field.transform.kind != TransformKind::kVoid && CanTransform(field.transform, leaf.type);
      if (field.source_id == leaf.field_id && tells) {
        projected = And(std::move(projected), LeafProjector(leaf, field).Project());
      }
    }
    return projected;
  });
}

}  // namespace calve
