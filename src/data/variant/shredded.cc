#include "data/variant/shredded.h"

#include <ankerl/unordered_dense.h>
#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <cstring>

#include "data/arrow_status.h"
#include "data/variant/encoding.h"

namespace calve {
namespace {

[[noreturn]] void FailBadShredding(std::string_view part, const arrow::DataType& type) {
  Fail(ErrorKind::kInvalid, "a variant's {} cannot be stored as {}", part, Quote(type.ToString()));
}

// Null if the group has no such part.
std::shared_ptr<arrow::BinaryArray> BinaryPart(const arrow::StructArray& group, const std::string& name) {
  const std::shared_ptr<arrow::Array> part = group.GetFieldByName(name);
  if (part && part->type_id() != arrow::Type::BINARY) FailBadShredding(name, *part->type());
  return std::static_pointer_cast<arrow::BinaryArray>(part);
}

// For a type whose bytes are the same in Arrow and in a variant.
VariantTag TagOfShredded(const arrow::DataType& type) {
  using enum VariantTag;
  static const std::vector<std::pair<std::shared_ptr<arrow::DataType>, VariantTag>> kTags = {
      {arrow::int8(), kInt8},
      {arrow::int16(), kInt16},
      {arrow::int32(), kInt32},
      {arrow::int64(), kInt64},
      {arrow::float32(), kFloat},
      {arrow::float64(), kDouble},
      {arrow::date32(), kDate},
      {arrow::time64(arrow::TimeUnit::MICRO), kTime},
      {arrow::timestamp(arrow::TimeUnit::MICRO), kTimestamp},
      {arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"), kTimestampTz},
      {arrow::timestamp(arrow::TimeUnit::NANO), kTimestampNs},
      {arrow::timestamp(arrow::TimeUnit::NANO, "UTC"), kTimestampTzNs},
      {arrow::fixed_size_binary(16), kUuid}};
  const auto found = std::ranges::find_if(kTags, [&](const auto& entry) { return entry.first->Equals(type); });
  if (found == kTags.end()) FailBadShredding("typed_value", type);
  return found->second;
}

// One row's names, both ways. Rows in a run mostly share them.
class RowNames {
 public:
  void Use(std::string_view metadata) {
    if (metadata != metadata_) ids_.clear();
    metadata_ = metadata;
  }

  VariantNames names() const { return VariantNames(metadata_); }

  uint32_t IdOf(std::string_view name) {
    if (ids_.empty()) {
      const VariantNames all = names();
      for (uint32_t id = 0; id < all.size(); ++id) ids_.try_emplace(all[id], id);
    }
    const auto found = ids_.find(name);
    if (found == ids_.end()) FailDamagedVariant(Format("its metadata lacks the name {}", Quote(name)));
    return found->second;
  }

 private:
  std::string_view metadata_;
  ankerl::unordered_dense::map<std::string_view, uint32_t> ids_;
};

// A column of groups that hold `value`, `typed_value` or both.
class ShreddedGroup {
 public:
  explicit ShreddedGroup(std::shared_ptr<arrow::Array> column) : group_(std::move(column)) {
    if (group_->type_id() != arrow::Type::STRUCT) FailBadShredding("field or element", *group_->type());
    const auto& group = static_cast<const arrow::StructArray&>(*group_);
    value_ = BinaryPart(group, "value");
    typed_ = group.GetFieldByName("typed_value");
    if (!value_ && !typed_) FailBadShredding("value", *group.type());
    if (!typed_) return;
    if (typed_->type_id() == arrow::Type::LIST) {
      children_.emplace_back(static_cast<const arrow::ListArray&>(*typed_).values());
    } else if (typed_->type_id() == arrow::Type::STRUCT) {
      for (const auto& field : static_cast<const arrow::StructArray&>(*typed_).fields()) children_.emplace_back(field);
    }
  }

  bool IsMissing(int64_t row) const { return group_->IsNull(row) || (!HasValue(row) && !HasTyped(row)); }

  void Append(int64_t row, RowNames& names, std::string& out) {
    if (IsMissing(row)) {
      AppendVariantPrimitive(VariantTag::kNull, {}, out);
    } else if (!HasTyped(row)) {
      out += value_->GetView(row);
    } else if (typed_->type_id() == arrow::Type::STRUCT) {
      AppendObject(row, names, out);
    } else if (HasValue(row)) {
      FailDamagedVariant("it has both a value and a typed value");
    } else if (typed_->type_id() == arrow::Type::LIST) {
      AppendArray(row, names, out);
    } else {
      AppendPrimitive(row, out);
    }
  }

 private:
  bool HasValue(int64_t row) const { return value_ && value_->IsValid(row); }
  bool HasTyped(int64_t row) const { return typed_ && typed_->IsValid(row); }

  void AppendObject(int64_t row, RowNames& names, std::string& out) {
    const size_t start = out.size();
    items_.clear();
    if (HasValue(row)) {
      if (KindOfVariant(value_->GetView(row)) != VariantKind::kObject) {
        FailDamagedVariant("it has shredded fields but is not an object");
      }
      const VariantContainer rest(value_->GetView(row));
      const VariantNames all = names.names();
      for (uint32_t at = 0; at < rest.size(); ++at) {
        items_.push_back({.offset = rest.offset(at), .id = rest.id(at), .name = all[rest.id(at)]});
      }
      out += rest.items();
    }
    for (int index = 0; ShreddedGroup& field : children_) {
      const std::string& name = typed_->type()->field(index++)->name();
      if (field.IsMissing(row)) continue;
      items_.push_back({.offset = out.size() - start, .id = names.IdOf(name), .name = name});
      field.Append(row, names, out);
    }
    WrapVariantObject(items_, start, out);
  }

  void AppendArray(int64_t row, RowNames& names, std::string& out) {
    const auto& list = static_cast<const arrow::ListArray&>(*typed_);
    const size_t start = out.size();
    items_.clear();
    for (int64_t element = list.value_offset(row); element < list.value_offset(row + 1); ++element) {
      items_.push_back({.offset = out.size() - start});
      children_.front().Append(element, names, out);
    }
    WrapVariantArray(items_, start, out);
  }

  void AppendPrimitive(int64_t row, std::string& out) {
    const arrow::DataType& type = *typed_->type();
    const auto bytes = [&] { return CellBytes(*typed_->data())[row]; };
    if (type.id() == arrow::Type::BOOL) {
      const bool flag = static_cast<const arrow::BooleanArray&>(*typed_).Value(row);
      AppendVariantPrimitive(flag ? VariantTag::kTrue : VariantTag::kFalse, {}, out);
    } else if (type.id() == arrow::Type::STRING) {
      AppendVariantString(bytes(), out);
    } else if (type.id() == arrow::Type::BINARY) {
      AppendVariantBinary(bytes(), out);
    } else if (type.id() == arrow::Type::DECIMAL128) {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      AppendVariantDecimal(std::get<Int128>(ValueAt(*typed_, row)), decimal.precision(), decimal.scale(), out);
    } else {
      if (!tag_) tag_ = TagOfShredded(type);
      AppendVariantPrimitive(*tag_, bytes(), out);
    }
  }

  std::shared_ptr<arrow::Array> group_;
  std::shared_ptr<arrow::BinaryArray> value_;
  std::shared_ptr<arrow::Array> typed_;
  std::vector<ShreddedGroup> children_;  // The fields or the element of `typed_`.
  std::optional<VariantTag> tag_;
  std::vector<VariantItem> items_;
};

ColumnData RebuildValues(const std::shared_ptr<arrow::Array>& column, const arrow::BinaryArray& metadata) {
  ShreddedGroup group(column);
  RowNames names;
  arrow::BinaryBuilder values;
  std::string value;
  for (int64_t row = 0; row < column->length(); ++row) {
    value.clear();
    if (column->IsValid(row)) {
      names.Use(metadata.GetView(row));
      group.Append(row, names, value);
    }
    Check(values.Append(value));
  }
  return Unwrap(values.Finish())->data();
}

}  // namespace

ColumnData RebuildVariants(const ColumnData& stored) {
  const auto column = std::make_shared<arrow::StructArray>(stored);
  const auto metadata = BinaryPart(*column, "metadata");
  if (!metadata) FailBadShredding("metadata", *stored->type);
  const auto value = BinaryPart(*column, "value");
  const bool is_whole = value && !column->GetFieldByName("typed_value") &&
                        (value->null_count() == 0 || !column->struct_type()->GetFieldByName("value")->nullable());
  std::shared_ptr<arrow::Buffer> validity;
  if (column->null_count() > 0) {
    validity = Unwrap(arrow::internal::CopyBitmap(arrow::default_memory_pool(), column->null_bitmap_data(),
                                                  stored->offset, stored->length));
  }
  return arrow::ArrayData::Make(ToArrowType(Primitive(TypeId::kVariant)), stored->length, {validity},
                                {metadata->data(), is_whole ? value->data() : RebuildValues(column, *metadata)},
                                column->null_count());
}

}  // namespace calve
