#include "table/changelog/row_codec.h"

#include <arrow/array.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>
#include <utility>

#include "data/arrow_status.h"

namespace calve {
namespace {

void AppendCellLength(size_t length, std::string& out) {
  for (; length >= 0x80; length >>= 7) out += static_cast<char>(length | 0x80);
  out += static_cast<char>(length);
}

std::string_view TakeCellBytes(std::string_view& bytes, size_t count) {
  const std::string_view front = bytes.substr(0, count);
  bytes.remove_prefix(front.size());
  return front;
}

int32_t TakeCellLength(std::string_view& bytes) {
  uint32_t length = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<uint8_t>(TakeCellBytes(bytes, 1).at(0));
    length |= (byte & 0x7fU) << shift;
    if (byte < 0x80) return static_cast<int32_t>(length);
  }
}

// Big-endian, with the sign turned over.
void AppendOrdered(std::string_view number, std::string& out) {
  out.append(number.rbegin(), number.rend());
  out[out.size() - number.size()] ^= '\x80';
}

template <typename Real>
void AppendOrderedReal(const arrow::ArrayData& column, int64_t row, std::string& out) {
  Real real = column.GetValues<Real>(1)[row];
  if (std::isnan(real)) real = std::numeric_limits<Real>::quiet_NaN();
  AppendOrdered({reinterpret_cast<const char*>(&real), sizeof real}, out);
}

bool HasCellOffsets(arrow::Type::type id) {
  return id == arrow::Type::LIST || id == arrow::Type::MAP || id == arrow::Type::STRING || id == arrow::Type::BINARY;
}

}  // namespace

CellEncoder::CellEncoder(std::shared_ptr<arrow::Array> column) : column_(std::move(column)) {
  if (column_->type_id() == arrow::Type::STRUCT) {
    for (const auto& field : static_cast<const arrow::StructArray&>(*column_).fields()) children_.emplace_back(field);
  } else if (column_->type_id() == arrow::Type::LIST || column_->type_id() == arrow::Type::MAP) {
    children_.emplace_back(static_cast<const arrow::ListArray&>(*column_).values());
  }
}

void CellEncoder::Append(int64_t row, std::string& out) const {
  const bool is_null = column_->type_id() == arrow::Type::NA || column_->IsNull(row);
  out += static_cast<char>(!is_null);
  if (is_null) return;
  const arrow::ArrayData& data = *column_->data();
  switch (column_->type_id()) {
    case arrow::Type::BOOL:
      out += static_cast<char>(static_cast<const arrow::BooleanArray&>(*column_).Value(row));
      break;
    case arrow::Type::FLOAT:
      AppendOrderedReal<float>(data, row, out);
      break;
    case arrow::Type::DOUBLE:
      AppendOrderedReal<double>(data, row, out);
      break;
    case arrow::Type::STRING:
    case arrow::Type::BINARY: {
      const std::string_view bytes = static_cast<const arrow::BinaryArray&>(*column_).GetView(row);
      AppendCellLength(bytes.size(), out);
      out += bytes;
      break;
    }
    case arrow::Type::FIXED_SIZE_BINARY:
      out += CellBytes(data)[row];
      break;
    case arrow::Type::STRUCT:
      for (const CellEncoder& child : children_) child.Append(row, out);
      break;
    case arrow::Type::LIST:
    case arrow::Type::MAP:
      AppendItems(row, out);
      break;
    default:
      AppendOrdered(CellBytes(data)[row], out);
  }
}

void CellEncoder::AppendItems(int64_t row, std::string& out) const {
  const auto& list = static_cast<const arrow::ListArray&>(*column_);
  const int64_t first = list.value_offset(row);
  const int64_t count = list.value_length(row);
  AppendCellLength(count, out);
  if (column_->type_id() == arrow::Type::LIST) {
    for (int64_t item = 0; item < count; ++item) children_[0].Append(first + item, out);
    return;
  }
  std::vector<std::string> entries(count);
  for (int64_t item = 0; item < count; ++item) children_[0].Append(first + item, entries[item]);
  std::ranges::sort(entries);
  for (const std::string& entry : entries) out += entry;
}

CellDecoder::CellDecoder(std::shared_ptr<arrow::DataType> type) : type_(std::move(type)) {
  for (const auto& field : type_->fields()) children_.push_back(std::make_unique<CellDecoder>(field->type()));
}

void CellDecoder::Append(std::string_view& bytes) {
  if (TakeCellBytes(bytes, 1).at(0) == 0) {
    AppendNull();
    return;
  }
  Check(valid_.Append(true));
  AppendValue(bytes);
}

void CellDecoder::AppendNull() {
  Check(valid_.Append(false));
  if (HasCellOffsets(type_->id())) {
    offsets_.push_back(offsets_.back());
  } else if (type_->id() == arrow::Type::STRUCT) {
    for (const auto& child : children_) child->AppendNull();
  } else if (type_->id() == arrow::Type::BOOL) {
    Check(bits_.Append(false));
  } else if (type_->id() != arrow::Type::NA) {
    Check(bytes_.Append(type_->byte_width(), 0));
  }
}

void CellDecoder::AppendValue(std::string_view& bytes) {
  if (HasCellOffsets(type_->id())) {
    const int32_t length = TakeCellLength(bytes);
    offsets_.push_back(offsets_.back() + length);
    if (children_.empty()) {
      if (length > 0) Check(bytes_.Append(TakeCellBytes(bytes, length)));
      return;
    }
    for (int32_t item = 0; item < length; ++item) children_[0]->Append(bytes);
  } else if (type_->id() == arrow::Type::STRUCT) {
    for (const auto& child : children_) child->Append(bytes);
  } else if (type_->id() == arrow::Type::BOOL) {
    Check(bits_.Append(TakeCellBytes(bytes, 1).at(0) != 0));
  } else {
    const std::string_view cell = TakeCellBytes(bytes, type_->byte_width());
    Check(bytes_.Append(cell));
    if (type_->id() == arrow::Type::FIXED_SIZE_BINARY) return;
    const std::span number(bytes_.mutable_data() + bytes_.length() - cell.size(), cell.size());
    number[0] ^= 0x80;
    std::ranges::reverse(number);
  }
}

ColumnData CellDecoder::Finish() {
  const int64_t length = valid_.length();
  const int64_t nulls = valid_.false_count();
  arrow::BufferVector buffers = {Unwrap(valid_.Finish())};
  if (nulls == 0 || type_->id() == arrow::Type::NA) buffers[0] = nullptr;
  if (HasCellOffsets(type_->id()))
    buffers.push_back(arrow::Buffer::FromVector(std::exchange(offsets_, std::vector<int32_t>(1))));
  if (type_->id() == arrow::Type::BOOL) {
    buffers.push_back(Unwrap(bits_.Finish()));
  } else if (!arrow::is_nested(type_->id()) && type_->id() != arrow::Type::NA) {
    buffers.push_back(Unwrap(bytes_.Finish()));
  }
  std::vector<ColumnData> children;
  children.reserve(children_.size());
  for (const auto& child : children_) children.push_back(child->Finish());
  return arrow::ArrayData::Make(type_, length, std::move(buffers), std::move(children), nulls);
}

}  // namespace calve
