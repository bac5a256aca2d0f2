#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "spec/schema.h"

namespace calve {

enum class TransformKind : uint8_t { kIdentity, kBucket, kTruncate, kYear, kMonth, kDay, kHour, kVoid, kUnknown };

struct Transform {
  TransformKind kind = TransformKind::kIdentity;
  int32_t parameter = 0;     // The number of buckets, or the width.
  std::string unknown_name;  // Kept so that it is written back as it was read.

  bool operator==(const Transform&) const = default;
};

std::string ToString(const Transform& transform);  // "bucket[16]"
Transform ParseTransform(std::string_view text);
bool CanTransform(const Transform& transform, const Type& source);
Type ResultType(const Transform& transform, const Type& source);

// Null gives null.
Value ApplyTransform(const Transform& transform, const Type& source, const Value& value);

// The same without a Value, for loops over columns. The first takes int, long, date, time and timestamp values; the
// second, string, binary, fixed and uuid values under `bucket`.
int64_t ApplyToInteger(const Transform& transform, TypeId source, int64_t value);
int32_t BucketOfBytes(std::string_view bytes, int32_t buckets);

// The first `count` code points.
std::string_view TruncateUtf8(std::string_view text, int32_t count);

inline constexpr FieldId kFirstPartitionFieldId = 1000;

struct PartitionField {
  FieldId source_id = 0;
  FieldId field_id = 0;
  std::string name;
  Transform transform;
  std::vector<FieldId> source_ids;  // Only of a transform with several arguments, which is always an unknown one.

  bool operator==(const PartitionField&) const = default;
};

struct PartitionSpec {
  int32_t id = 0;
  std::vector<PartitionField> fields;

  // True also when every field is void.
  bool is_unpartitioned() const;
};

// One value for each field of a spec.
using Partition = std::vector<Value>;

// Bytes that are equal exactly when the partitions are, for use as a map key.
std::string PartitionKey(const Partition& partition);

// The fields of a partition tuple, all optional. A source column that `schema` lacks gives the unknown type, unless the
// transform settles the type by itself.
std::vector<Field> PartitionType(const PartitionSpec& spec, const Schema& schema);
Field PartitionTupleField(const PartitionField& field, const Field* source);  // One of them; `source` may be null.

// A transform's result as people write it: month 674 is "2026-03". `type` is the result's.
std::string PartitionValueText(TransformKind kind, const Type& type, const Value& value);

// "ts_day=2026-01-01/id_bucket=3", safe as folder names: escaped, and with long values cut. For people only.
std::string PartitionPath(const PartitionSpec& spec, const std::vector<Field>& partition_type,
                          const Partition& partition);

struct SortField {
  FieldId source_id = 0;
  Transform transform;
  bool ascending = true;
  bool nulls_first = true;
  std::vector<FieldId> source_ids;  // As in PartitionField.

  bool operator==(const SortField&) const = default;
};

struct SortOrder {
  int32_t id = 0;  // 0 is the unsorted order.
  std::vector<SortField> fields;
};

}  // namespace calve
