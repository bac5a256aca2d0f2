#include "data/orc/from_vectors.h"

#include <arrow/buffer.h>
#include <arrow/type_traits.h>
#include <arrow/util/bit_util.h>

#include <algorithm>
#include <utility>

#include "base/iso8601.h"
#include "data/arrow_status.h"

namespace calve {
namespace {

// The library checks little of what it decodes, so every length and number is checked here.
class OrcVectorCopier {
 public:
  OrcVectorCopier(const OrcColumn& column, const std::vector<bool>& selected, const orc::ColumnVectorBatch& vector,
                  int64_t rows)
      : column_(&column), selected_(&selected), vector_(&vector), rows_(rows) {
    Require(std::cmp_less_equal(rows, vector.capacity));
  }

  ColumnData Copy() const {
    auto result = arrow::ArrayData::Make(column_->field->type(), rows_, {nullptr}, 0);
    if (vector_->hasNulls) {
      result->buffers[0] = Bits([](int64_t) { return true; });
      result->null_count = arrow::kUnknownNullCount;
    }
    if (arrow::is_nested(result->type->id())) {
      CopyNested(*result);
    } else if (arrow::is_binary_like(result->type->id())) {
      CopyStrings(*result);
    } else {
      result->buffers.push_back(FixedWidthCells(*result->type));
    }
    return result;
  }

 private:
  using Buffer = std::shared_ptr<arrow::Buffer>;

  template <typename Vector>
  const Vector& As() const {
    return dynamic_cast<const Vector&>(*vector_);
  }

  bool IsValid(int64_t row) const { return !vector_->hasNulls || vector_->notNull[row] != 0; }

  void Require(bool holds) const {
    if (!holds) [[unlikely]] {
      Fail(ErrorKind::kInvalid, "column {} is damaged, or has a value that does not fit {}", Quote(column_->path),
           column_->field->type()->ToString());
    }
  }

  template <typename Narrow>
  Narrow Narrowed(Int128 number) const {
    Require(number == static_cast<Narrow>(number));
    return static_cast<Narrow>(number);
  }

  template <typename FlagAt>
  Buffer Bits(const FlagAt& flag_at) const {
    Buffer bits = Unwrap(arrow::AllocateEmptyBitmap(rows_));
    uint8_t* bytes = bits->mutable_data();
    for (int64_t row = 0; row < rows_; ++row) {
      if (IsValid(row) && flag_at(row)) arrow::bit_util::SetBit(bytes, row);
    }
    return bits;
  }

  template <typename Cell, typename CellAt>
  Buffer Cells(const CellAt& cell_at) const {
    Buffer buffer = Unwrap(arrow::AllocateBuffer(rows_ * int64_t{sizeof(Cell)}));
    auto* cells = buffer->mutable_data_as<Cell>();
    for (int64_t row = 0; row < rows_; ++row) cells[row] = IsValid(row) ? static_cast<Cell>(cell_at(row)) : Cell{};
    return buffer;
  }

  Buffer FixedWidthCells(const arrow::DataType& type) const {
    if (type.id() == arrow::Type::DECIMAL128) return Decimals(static_cast<const arrow::DecimalType&>(type).precision());
    if (type.id() == arrow::Type::TIMESTAMP) {
      return static_cast<const arrow::TimestampType&>(type).unit() == arrow::TimeUnit::NANO ? Timestamps<1>()
                                                                                            : Timestamps<1000>();
    }
    if (arrow::is_floating(type.id())) {
      const auto real = [&reals = As<orc::DoubleVectorBatch>().data](int64_t row) { return reals[row]; };
      return type.id() == arrow::Type::FLOAT ? Cells<float>(real) : Cells<double>(real);
    }
    const auto& longs = As<orc::LongVectorBatch>().data;
    if (type.id() == arrow::Type::BOOL) return Bits([&](int64_t row) { return longs[row] != 0; });
    if (type.byte_width() == 4) return Cells<int32_t>([&](int64_t row) { return Narrowed<int32_t>(longs[row]); });
    return Cells<int64_t>([&](int64_t row) { return longs[row]; });
  }

  Buffer Decimals(int32_t precision) const {
    const Int128 limit = PowerOfTen(precision);
    const auto* narrow = dynamic_cast<const orc::Decimal64VectorBatch*>(vector_);
    const orc::Int128* wide = narrow != nullptr ? nullptr : As<orc::Decimal128VectorBatch>().values.data();
    return Cells<Int128>([&](int64_t row) {
      const Int128 unscaled =
          narrow != nullptr ? narrow->values[row] : (Int128{wide[row].getHighBits()} << 64) | wide[row].getLowBits();
      Require(unscaled < limit && unscaled > -limit);
      return unscaled;
    });
  }

  // Arrow's writer gives times before 1970 negative nanoseconds.
  template <int64_t kNanosPerTick>
  Buffer Timestamps() const {
    const auto& times = As<orc::TimestampVectorBatch>();
    return Cells<int64_t>([&](int64_t row) {
      const int64_t nanos = times.nanoseconds[row];
      Require(nanos > -kNanosPerSecond && nanos < kNanosPerSecond);
      const int64_t ticks = FloorDivide(nanos, kNanosPerTick);
      return Narrowed<int64_t>((Int128{times.data[row]} * (kNanosPerSecond / kNanosPerTick)) + ticks);
    });
  }

  // Arrow's offsets for cells of these lengths.
  template <typename LengthAt>
  Buffer Offsets(const LengthAt& length_at) const {
    Buffer buffer = Unwrap(arrow::AllocateBuffer((rows_ + 1) * int64_t{sizeof(int32_t)}));
    auto* offsets = buffer->mutable_data_as<int32_t>();
    offsets[0] = 0;
    for (int64_t row = 0; row < rows_; ++row) {
      const Int128 length = IsValid(row) ? length_at(row) : 0;
      Require(length >= 0);
      offsets[row + 1] = Narrowed<int32_t>(offsets[row] + length);
    }
    return buffer;
  }

  void CopyStrings(arrow::ArrayData& result) const {
    const auto& strings = As<orc::StringVectorBatch>();
    result.buffers.push_back(Offsets([&](int64_t row) { return strings.length[row]; }));
    const auto* offsets = result.GetValues<int32_t>(1);
    result.buffers.push_back(Unwrap(arrow::AllocateBuffer(offsets[rows_])));
    auto* bytes = result.GetMutableValues<char>(2);
    for (int64_t row = 0; row < rows_; ++row) {
      std::copy_n(strings.data[row], offsets[row + 1] - offsets[row], bytes + offsets[row]);
    }
  }

  void CopyNested(arrow::ArrayData& result) const {
    arrow::FieldVector fields;
    const auto add = [&](const OrcColumn& child, const orc::ColumnVectorBatch& vector, int64_t rows) {
      result.child_data.push_back(FromOrcVectors(child, *selected_, vector, rows));
      fields.push_back(child.field->WithType(result.child_data.back()->type));
    };
    const auto count_items = [&](const orc::DataBuffer<int64_t>& starts) {
      result.buffers.push_back(Offsets([&](int64_t row) { return Int128{starts[row + 1]} - starts[row]; }));
      return result.GetValues<int32_t>(1)[rows_];
    };
    if (result.type->id() == arrow::Type::LIST) {
      const auto& list = As<orc::ListVectorBatch>();
      add(column_->children[0], *list.elements, count_items(list.offsets));
      result.type = arrow::list(fields[0]);
    } else if (result.type->id() == arrow::Type::MAP) {
      const auto& map = As<orc::MapVectorBatch>();
      const int64_t entries = count_items(map.offsets);
      add(column_->children[0], *map.keys, entries);
      add(column_->children[1], *map.elements, entries);
      SetMapEntries(result, fields, column_->path);
    } else {
      for (const OrcColumn& child : column_->children) {
        if ((*selected_)[child.type->getColumnId()])
          add(child, *As<orc::StructVectorBatch>().fields.at(fields.size()), rows_);
      }
      result.type = arrow::struct_(fields);
    }
  }

  const OrcColumn* column_;
  const std::vector<bool>* selected_;
  const orc::ColumnVectorBatch* vector_;
  int64_t rows_;
};

}  // namespace

ColumnData FromOrcVectors(const OrcColumn& column, const std::vector<bool>& selected,
                          const orc::ColumnVectorBatch& vectors, int64_t rows) {
  return OrcVectorCopier(column, selected, vectors, rows).Copy();
}

}  // namespace calve
