#include "data/partitioner.h"

#include <ankerl/unordered_dense.h>
#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "base/error.h"
#include "data/arrow_columns.h"

namespace calve {
namespace {

// Numbers the keys of `map` from 0 as they come.
template <typename Map, typename Key>
uint32_t NumberOf(Map& map, const Key& key) {
  return map.try_emplace(key, static_cast<uint32_t>(map.size())).first->second;
}

}  // namespace

void Collapse(RowPartitions& numbers) {
  if (std::ranges::all_of(numbers, [&](uint32_t number) { return number == numbers.front(); })) numbers.resize(1);
}

// One field of the spec. It splits the partitions of the fields before it by its own values.
class Partitioner::Level {
 public:
  Level(const Schema& schema, const PartitionField& field) : transform_(field.transform) {
    if (transform_.kind == TransformKind::kVoid) return;
    const auto path = FindColumnPath(schema, field.source_id);
    if (!path) Fail(ErrorKind::kInvalid, "the source column of partition field {} is missing", Quote(field.name));
    path_ = *path;
    source_ = schema.FindField(field.source_id)->type;
    if (transform_.kind == TransformKind::kUnknown || !CanTransform(transform_, source_)) {
      Fail(ErrorKind::kInvalid, "cannot write partition field {}: Calve cannot apply {} to {}", Quote(field.name),
           Quote(ToString(transform_)), ToString(source_));
    }
  }

  void Refine(const arrow::RecordBatch& batch, RowPartitions& numbers) {
    if (path_.empty()) return;
    column_ = ColumnAt(batch, path_);
    const RowPartitions codes = Codes();
    numbers.resize(std::max(numbers.size(), codes.size()), PartitionNumber{numbers.front()});
    for (size_t row = 0; row < numbers.size(); ++row) {
      numbers[row] = NumberOf(refined_, (uint64_t{numbers[row]} << 32) | codes[codes.size() == 1 ? 0 : row]);
    }
  }

  // Of the batch last refined.
  Value ValueOfRow(int64_t row) const {
    return path_.empty() ? Value() : ApplyTransform(transform_, source_, ValueAt(*column_, row));
  }

 private:
  struct BytesHash {
    using is_transparent = void;
    using is_avalanching = void;
    uint64_t operator()(std::string_view bytes) const {
      return ankerl::unordered_dense::hash<std::string_view>{}(bytes);
    }
  };

  // Numbers that are equal exactly when the transformed values are. Null is 0.
  RowPartitions Codes() {
    switch (column_->type_id()) {
      case arrow::Type::NA:
        return {0};
      case arrow::Type::BOOL:
        return CodeRows([&](int64_t row) { return static_cast<const arrow::BooleanArray&>(*column_).Value(row); });
      case arrow::Type::INT32:
      case arrow::Type::DATE32:
        return IntegerCodes<int32_t>();
      case arrow::Type::FLOAT:
        return RealCodes<float>();
      case arrow::Type::DOUBLE:
        return RealCodes<double>();
      case arrow::Type::DECIMAL128:
        return CodeRows([&](int64_t row) { return NumberOf(bytes_, PartitionKey({ValueOfRow(row)})); });
      case arrow::Type::STRING:
      case arrow::Type::BINARY:
      case arrow::Type::FIXED_SIZE_BINARY:
        return ByteCodes();
      default:
        return IntegerCodes<int64_t>();
    }
  }

  template <typename CodeOf>
  RowPartitions CodeRows(const CodeOf& code_of) const {
    RowPartitions codes(column_->length());
    for (int64_t row = 0; row < column_->length(); ++row) {
      if (column_->IsValid(row)) codes[row] = 1 + static_cast<uint32_t>(code_of(row));
    }
    Collapse(codes);
    return codes;
  }

  template <typename Integer>
  RowPartitions IntegerCodes() {
    const std::span values(column_->data()->GetValues<Integer>(1), column_->length());
    const auto apply = [&](int64_t value) { return ApplyToInteger(transform_, source_.id, value); };
    // Every transform but bucket keeps order, so two rows can speak for the batch.
    if (transform_.kind != TransformKind::kBucket && column_->null_count() == 0) {
      const auto [least, greatest] = std::ranges::minmax(values);
      if (apply(least) == apply(greatest)) return {1 + NumberOf(integers_, apply(least))};
    }
    return CodeRows([&](int64_t row) { return NumberOf(integers_, apply(values[row])); });
  }

  template <typename Real>
  RowPartitions RealCodes() {
    const auto* values = column_->data()->GetValues<Real>(1);
    return CodeRows([&](int64_t row) {
      return NumberOf(integers_, std::bit_cast<int64_t>(std::isnan(values[row]) ? double{NAN} : double{values[row]}));
    });
  }

  RowPartitions ByteCodes() {
    const CellBytes cells(*column_->data());
    return CodeRows([&](int64_t row) {
      std::string_view bytes = cells[row];
      if (transform_.kind == TransformKind::kBucket) {
        return static_cast<uint32_t>(BucketOfBytes(bytes, transform_.parameter));
      }
      if (transform_.kind == TransformKind::kTruncate) {
        bytes = source_.id == TypeId::kString ? TruncateUtf8(bytes, transform_.parameter)
                                              : bytes.substr(0, transform_.parameter);
      }
      return NumberOf(bytes_, bytes);
    });
  }

  Transform transform_;
  ColumnPath path_;  // Empty under the void transform.
  Type source_;
  std::shared_ptr<arrow::Array> column_;
  ankerl::unordered_dense::map<int64_t, uint32_t> integers_;
  ankerl::unordered_dense::map<std::string, uint32_t, BytesHash, std::equal_to<>> bytes_;
  ankerl::unordered_dense::map<uint64_t, PartitionNumber> refined_;  // By earlier number and own code.
};

Partitioner::Partitioner(const Schema& schema, const PartitionSpec& spec) {
  for (const PartitionField& field : spec.fields) levels_.emplace_back(schema, field);
}

Partitioner::~Partitioner() = default;

RowPartitions Partitioner::Assign(const arrow::RecordBatch& batch) {
  RowPartitions numbers = {0};
  for (Level& level : levels_) level.Refine(batch, numbers);
  for (int64_t row = 0; row < std::ssize(numbers); ++row) {
    if (numbers[row] < partitions_.size()) continue;
    Partition& partition = partitions_.emplace_back();
    for (const Level& level : levels_) partition.push_back(level.ValueOfRow(row));
  }
  return numbers;
}

}  // namespace calve
