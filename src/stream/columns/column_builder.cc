#include "stream/columns/column_builder.h"

#include <arrow/array/array_base.h>
#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/bitmap_builders.h>

#include <algorithm>
#include <cstring>

#include "data/variant.h"

namespace calve {
namespace {

int32_t ValueBytes(const Type& type) {
  switch (type.id) {
    case TypeId::kBoolean:
      return 1;  // Packed into bits at the end.
    case TypeId::kInt:
    case TypeId::kFloat:
    case TypeId::kDate:
      return 4;
    case TypeId::kLong:
    case TypeId::kDouble:
    case TypeId::kTime:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
    case TypeId::kTimestampNs:
    case TypeId::kTimestampTzNs:
      return 8;
    case TypeId::kDecimal:
    case TypeId::kUuid:
      return 16;
    case TypeId::kFixed:
      return type.length;
    default:
      return 0;
  }
}

Shortcut ShortcutFor(const ColumnRule& rule) {
  if (rule.type() == TypeId::kString && !rule.json_text && !rule.only_blank) return Shortcut::kString;
  if (rule.type() == TypeId::kTimestamp || rule.type() == TypeId::kTimestampTz) return Shortcut::kTimestamp;
  if (rule.type() == TypeId::kBoolean) return Shortcut::kBoolean;
  if (rule.type() == TypeId::kDouble) return Shortcut::kDouble;
  if (rule.type() == TypeId::kDate) return Shortcut::kDate;
  return rule.type() == TypeId::kLong ? Shortcut::kLong : Shortcut::kNone;
}

Cell ViewOf(const Value& value) {
  return std::visit([](const auto& held) { return Cell(held); }, value);
}

// Leaves room for a next batch of about the same size.
std::shared_ptr<arrow::Buffer> TakeBuffer(arrow::BufferBuilder& builder) {
  std::shared_ptr<arrow::Buffer> buffer = Unwrap(builder.Finish(/*shrink_to_fit=*/false));
  Check(builder.Reserve(std::min<int64_t>(buffer->size() + (buffer->size() / 8), int64_t{1} << 20)));
  return buffer;
}

}  // namespace

ColumnBuilder::ColumnBuilder(const Column& column)
    : column_(&column),
      value_bytes_(ValueBytes(rule().field.type)),
      has_offsets_(value_bytes_ == 0 && rule().type() != TypeId::kStruct && rule().type() != TypeId::kUnknown &&
                   rule().type() != TypeId::kVariant),
      shortcut_(ShortcutFor(rule())) {
  Restart();
  if (rule().type() != TypeId::kVariant) return;
  static const Column kPart{.rule = {.field = {.id = -1, .type = Primitive(TypeId::kBinary), .required = true}}};
  for (int part = 0; part < 2; ++part) children_.push_back(ColumnBuilder(kPart));  // Its metadata and its value.
}

ColumnBuilder::ColumnBuilder(const Layout& layout, int32_t index) : ColumnBuilder(layout.columns[index]) {
  children_.reserve(column_->children.size());
  for (const int32_t child : column_->children) {
    const Field& field = children_.emplace_back(layout, child).rule().field;
    if (rule().type() != TypeId::kStruct) continue;
    width_ += children_.back().width_;
    if (field.required || (!IsNull(field.write_default) && !field.type.is_nested())) {
      unskippable_.push_back(static_cast<int32_t>(children_.size()) - 1);
    }
  }
  if (index == 0) schema_ = ToArrowSchema(*layout.schema);
}

void ColumnBuilder::Grow(arrow::BufferBuilder& buffer, int64_t count) { Check(buffer.Reserve(count)); }

void ColumnBuilder::Restart() {
  nulls_.clear();
  if (has_offsets_) AppendOffset(0);
  length_ = 0;
}

int32_t ColumnBuilder::FindNewKey(std::string_view key) {
  const int32_t position = column_->FindChild(key);
  if (position != Column::kNone && keys_.size() < 4 * children_.size()) keys_.Add(key, position);
  return position;
}

int32_t ColumnBuilder::OffsetAt(int64_t row) const { return offsets_.data_as<int32_t>()[row]; }

std::string_view ColumnBuilder::BytesAt(int64_t row) const {
  const char* data = values_.data_as<char>();
  if (!has_offsets_) return {data + (row * value_bytes_), static_cast<size_t>(value_bytes_)};
  return {data + OffsetAt(row), data + OffsetAt(row + 1)};
}

void ColumnBuilder::AppendNulls(int64_t count) {
  // A required column is skipped only under a null struct, and Parquet's writer wants a value there.
  if (!rule().field.required) {
    if (nulls_.empty() || nulls_.back().end != length_) nulls_.push_back({.start = length_});
    nulls_.back().end = length_ + count;
  }
  if (has_offsets_) {
    const int32_t offset = OffsetAt(length_);
    for (int64_t i = 0; i < count; ++i) AppendOffset(offset);
    return;
  }
  if (value_bytes_ > 0) AppendZeros(count * value_bytes_);
  length_ += count;
}

void ColumnBuilder::AppendZeros(int64_t count) {
  if (values_.length() + count > values_.capacity()) Grow(values_, count);
  values_.UnsafeAppend(count, 0);
}

void ColumnBuilder::AppendCell(const Cell& cell) {
  if (const auto* integer = std::get_if<int64_t>(&cell)) {
    value_bytes_ == 8 ? AppendFixed(*integer) : AppendFixed(static_cast<int32_t>(*integer));
  } else if (const auto* real = std::get_if<double>(&cell)) {
    value_bytes_ == 8 ? AppendFixed(*real) : AppendFixed(static_cast<float>(*real));
  } else if (const auto* flag = std::get_if<bool>(&cell)) {
    AppendFixed(*flag);
  } else if (const auto* decimal = std::get_if<Int128>(&cell)) {
    AppendFixed(*decimal);
  } else if (has_offsets_) {
    AppendBytes(std::get<std::string_view>(cell));
  } else {
    Put(values_, std::get<std::string_view>(cell).data(), value_bytes_);
    ++length_;
  }
}

bool ColumnBuilder::Append(const Scalar& scalar) {
  if (IsNullFor(rule(), scalar)) {
    AppendNulls(1);
    return !rule().field.required;
  }
  if (rule().type() == TypeId::kVariant) return AppendVariant(AsJson(scalar));
  const Cell cell = Convert(rule(), scalar, scratch_);
  if (cell.index() == 0) return false;
  AppendCell(cell);
  return true;
}

bool ColumnBuilder::AppendVariant(std::string_view json) {
  try {
    const VariantBytes variant = VariantFromJson(json);
    for (ColumnBuilder& part : children_) part.MoveTo(length_);
    children_[0].AppendBytes(variant.metadata);
    children_[1].AppendBytes(variant.value);
    ++length_;
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool ColumnBuilder::FillSkipped() {
  return std::ranges::all_of(unskippable_, [this](int32_t position) {
    ColumnBuilder& skipped = children_[position];
    if (!skipped.MoveTo(length_)) return true;
    const Field& field = skipped.rule().field;
    if (IsNull(field.write_default) || field.type.is_nested()) return false;
    skipped.AppendCell(ViewOf(field.write_default));
    return true;
  });
}

bool ColumnBuilder::EndMap() {
  const ColumnBuilder& keys = children_[0];
  if (keys.length_ != children_[1].length_) return false;
  if (keys.children_.empty() && keys.length_ - OffsetAt(length_) > 1) {
    std::vector<std::string_view> sorted;
    for (int64_t row = OffsetAt(length_); row < keys.length_; ++row) sorted.push_back(keys.BytesAt(row));
    std::ranges::sort(sorted);
    if (std::ranges::adjacent_find(sorted) != sorted.end()) return false;
  }
  EndList();
  return true;
}

void ColumnBuilder::Truncate(int64_t rows) {
  length_ = std::min(length_, rows);
  while (!nulls_.empty() && nulls_.back().start >= length_) nulls_.pop_back();
  if (!nulls_.empty()) nulls_.back().end = std::min(nulls_.back().end, length_);
  const int64_t inner = has_offsets_ ? OffsetAt(length_) : length_;
  if (has_offsets_) offsets_.Rewind((length_ + 1) * int64_t{sizeof(int32_t)});
  if (children_.empty()) values_.Rewind(has_offsets_ ? inner : inner * value_bytes_);
  for (ColumnBuilder& child : children_) child.Truncate(inner);
}

std::shared_ptr<arrow::ArrayData> ColumnBuilder::Finish(const std::shared_ptr<arrow::DataType>& type, int64_t rows) {
  MoveTo(rows);
  const TypeId id = rule().type();
  if (id == TypeId::kUnknown) {
    Restart();
    return ConstantColumn(rule().field.type, {}, rows)->data();
  }
  auto data = arrow::ArrayData::Make(type, rows, {nullptr}, 0);
  if (!nulls_.empty()) {
    data->buffers[0] = Unwrap(arrow::AllocateEmptyBitmap(rows));
    arrow::bit_util::SetBitsTo(data->buffers[0]->mutable_data(), 0, rows, true);
  }
  for (const NullRun& run : nulls_) {
    arrow::bit_util::SetBitsTo(data->buffers[0]->mutable_data(), run.start, run.end - run.start, false);
    data->null_count += run.end - run.start;
  }

  const int64_t inner = has_offsets_ ? OffsetAt(rows) : rows;
  if (has_offsets_) data->buffers.push_back(TakeBuffer(offsets_));
  if (children_.empty() && id != TypeId::kStruct) data->buffers.push_back(TakeBuffer(values_));
  if (id == TypeId::kBoolean) {
    data->buffers[1] = Unwrap(arrow::internal::BytesToBits(data->buffers[1]->span_as<uint8_t>()));
  }

  arrow::ArrayData* owner = data.get();
  if (id == TypeId::kMap) {
    owner = data->child_data.emplace_back(arrow::ArrayData::Make(type->field(0)->type(), inner, {nullptr}, 0)).get();
  }
  for (ColumnBuilder& child : children_) {
    if (child.rule().exists()) {
      const auto position = static_cast<int>(owner->child_data.size());
      owner->child_data.push_back(child.Finish(owner->type->field(position)->type(), inner));
    } else {
      child.Restart();
    }
  }
  Restart();
  return data;
}

Batch ColumnBuilder::FinishBatch() {
  const int64_t rows = length_;
  return arrow::RecordBatch::Make(schema_, rows, Finish(arrow::struct_(schema_->fields()), rows)->child_data);
}

}  // namespace calve
