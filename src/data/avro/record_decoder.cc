#include "data/avro/record_decoder.h"

#include <arrow/buffer_builder.h>
#include <arrow/type_traits.h>

#include <algorithm>

#include "base/limits.h"
#include "data/arrow_status.h"
#include "spec/value_codec.h"

namespace calve {

// One column of the batch that is being built.
struct AvroRecordDecoder::Cells {
  const AvroColumn* column = nullptr;
  std::shared_ptr<arrow::DataType> type;  // The children of a nested one are put right by Finish().
  arrow::Type::type kind = arrow::Type::NA;
  bool wanted = false;
  int64_t cell_bytes = 0;  // What a cell takes even when it is null.
  Int128 decimal_limit = 0;
  std::vector<Cells> children;

  arrow::TypedBufferBuilder<bool> validity;
  arrow::TypedBufferBuilder<bool> flags;
  arrow::TypedBufferBuilder<int32_t> starts;
  arrow::BufferBuilder values;

  bool has_items() const { return kind == arrow::Type::LIST || kind == arrow::Type::MAP; }
  bool has_starts() const { return has_items() || arrow::is_binary_like(kind); }

  void StartCell(bool valid) {
    Check(validity.Append(valid));
    if (has_starts()) AppendStart();
  }

  void AppendStart() {
    Check(starts.Append(static_cast<int32_t>(has_items() ? children[0].validity.length() : values.length())));
  }

  template <typename T>
  void Append(T value) {
    Check(values.Append(&value, sizeof value));
  }

  // Returns its size.
  int64_t AppendBytes(std::string_view bytes) {
    if (!bytes.empty()) Check(values.Append(bytes));
    return std::ssize(bytes);
  }

  void AppendDecimal(std::string_view bytes) {
    Int128 unscaled = decimal_limit;
    try {
      unscaled = DecimalFromBytes(bytes);
    } catch (const Error& error) {
      throw error.At(Format("column {}", Quote(column->path)));
    }
    if (unscaled >= decimal_limit || unscaled <= -decimal_limit) {
      Fail(ErrorKind::kInvalid, "column {} has a value that does not fit {}", Quote(column->path), type->ToString());
    }
    Append(unscaled);
  }

  void AppendNull() {
    StartCell(false);
    if (kind == arrow::Type::BOOL) {
      Check(flags.Append(false));
    } else if (kind == arrow::Type::STRUCT) {
      for (Cells& child : children) {
        if (child.wanted) child.AppendNull();
      }
    } else if (type->byte_width() > 0) {
      Check(values.Append(type->byte_width(), 0));
    }
  }

  ColumnData Finish() {
    const int64_t length = validity.length();
    const int64_t nulls = validity.false_count();
    arrow::BufferVector buffers = {Unwrap(validity.Finish())};
    if (nulls == 0 || kind == arrow::Type::NA) buffers[0] = nullptr;
    if (has_starts()) {
      AppendStart();
      buffers.push_back(Unwrap(starts.Finish()));
    }
    if (kind != arrow::Type::NA && !arrow::is_nested(kind)) {
      buffers.push_back(Unwrap(kind == arrow::Type::BOOL ? flags.Finish() : values.Finish()));
    }
    auto result = arrow::ArrayData::Make(type, length, std::move(buffers), nulls);
    if (arrow::is_nested(kind)) FinishChildren(*result);
    return result;
  }

  void FinishChildren(arrow::ArrayData& result) {
    arrow::FieldVector fields;
    for (Cells& child : children) {
      if (!child.wanted) continue;
      result.child_data.push_back(child.Finish());
      fields.push_back(child.column->field->WithType(result.child_data.back()->type));
    }
    if (kind == arrow::Type::STRUCT) result.type = arrow::struct_(fields);
    if (kind == arrow::Type::LIST) result.type = arrow::list(fields.at(0));
    if (kind == arrow::Type::MAP) SetMapEntries(result, fields, column->path);
  }
};

AvroRecordDecoder::AvroRecordDecoder(const std::vector<AvroColumn>& columns, const std::vector<int>& leaves) {
  int next_leaf = 0;
  for (const AvroColumn& column : columns) columns_.push_back(Plan(column, leaves, next_leaf));
}

AvroRecordDecoder::~AvroRecordDecoder() = default;

AvroRecordDecoder::Cells AvroRecordDecoder::Plan(const AvroColumn& column, const std::vector<int>& leaves,
                                                 int& next_leaf) {
  const auto& type = column.field->type();
  Cells cells;
  cells.column = &column;
  cells.type = type;
  cells.kind = type->id();
  cells.cell_bytes = std::max(type->byte_width(), 8);
  if (cells.kind == arrow::Type::DECIMAL128) {
    cells.decimal_limit = PowerOfTen(static_cast<const arrow::DecimalType&>(*type).precision());
  }
  if (column.children.empty()) cells.wanted = std::ranges::binary_search(leaves, next_leaf++);
  for (const AvroColumn& child : column.children) {
    const Cells& planned = cells.children.emplace_back(Plan(child, leaves, next_leaf));
    cells.wanted |= planned.wanted;
    if (planned.wanted && cells.kind == arrow::Type::STRUCT) cells.cell_bytes += planned.cell_bytes;
  }
  return cells;
}

void AvroRecordDecoder::Decode(avro::Decoder& in) {
  for (Cells& cells : columns_) DecodeCell(cells, in);
}

std::vector<ColumnData> AvroRecordDecoder::Finish() {
  std::vector<ColumnData> columns;
  for (Cells& cells : columns_) {
    if (cells.wanted) columns.push_back(cells.Finish());
  }
  bytes_ = 0;
  return columns;
}

void AvroRecordDecoder::DecodeCell(Cells& cells, avro::Decoder& in) {
  const avro::Node* node = cells.column->declared;
  if (!cells.wanted) {
    in.Skip(*node);
    return;
  }
  Charge(cells.cell_bytes);
  if (node->kind == avro::Kind::kUnion) node = node->branches[in.Index(node->branches.size())];
  if (node->kind == avro::Kind::kNull) {
    cells.AppendNull();
  } else {
    cells.StartCell(true);
    DecodeValue(cells, in);
  }
}

void AvroRecordDecoder::DecodeValue(Cells& cells, avro::Decoder& in) {
  const avro::Node& node = *cells.column->value;
  const auto decode_children = [&] {
    for (Cells& child : cells.children) DecodeCell(child, in);
  };
  switch (node.kind) {
    case avro::Kind::kBoolean:
      Check(cells.flags.Append(in.Boolean()));
      break;
    case avro::Kind::kInt:
      cells.Append(in.Int());
      break;
    case avro::Kind::kLong:
      cells.Append(in.Long());
      break;
    case avro::Kind::kFloat:
      cells.Append(in.Float());
      break;
    case avro::Kind::kDouble:
      cells.Append(in.Double());
      break;
    case avro::Kind::kEnum:
      Charge(cells.AppendBytes(node.symbols[in.Index(node.symbols.size())]));
      break;
    case avro::Kind::kRecord:
      decode_children();
      break;
    case avro::Kind::kArray:
    case avro::Kind::kMap:
      in.ForEachItem(decode_children);  // An item may take no bytes, but each is charged for.
      break;
    default:
      const std::string_view bytes = node.kind == avro::Kind::kFixed ? in.Fixed(node.size) : in.Bytes();
      if (cells.kind == arrow::Type::DECIMAL128) {
        cells.AppendDecimal(bytes);
      } else {
        Charge(cells.AppendBytes(bytes));
      }
  }
}

void AvroRecordDecoder::Charge(int64_t bytes) {
  bytes_ += bytes;
  if (const int64_t most = std::min<int64_t>(ProcessLimits().block_bytes, INT32_MAX); bytes_ > most) {
    Fail(ErrorKind::kInvalid, "a record takes more than {}. If the file is sound, raise --max-block-size",
         FormatByteSize(most));
  }
}

}  // namespace calve
