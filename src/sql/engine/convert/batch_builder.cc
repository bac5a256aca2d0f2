#include "sql/engine/convert/batch_builder.h"

#include <arrow/builder.h>
#include <arrow/record_batch.h>
#include <arrow/table_builder.h>

#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <numeric>
#include <span>

#include "base/error.h"
#include "data/arrow_status.h"
#include "sql/engine/convert/cells.h"
#include "sql/engine/convert/types.h"
#include "sql/engine/convert/variants.h"

namespace calve {
namespace {

constexpr int64_t kFullBatchRows = 32'768;
constexpr int64_t kFullBatchBytes = int64_t{8} << 20;
constexpr int64_t kMicrosInDay = 86'400'000'000;

using Source = duckdb::RecursiveUnifiedVectorFormat;
using Rows = std::span<const duckdb::idx_t>;

// Appends chosen rows of vectors to Arrow's builders.
class ColumnAppender {
 public:
  int64_t bytes() const { return bytes_; }

  void Append(const Type& type, const Source& source, Rows rows, arrow::ArrayBuilder& to) {
    bytes_ += std::ssize(rows) * int64_t{sizeof(int64_t)};
    Check(to.Reserve(std::ssize(rows)));
    // NOLINTBEGIN(readability-avoid-return-with-void-value): a table reads better than breaks.
    switch (type.id) {
        // clang-format off
      case TypeId::kBoolean: return AppendNumbers<arrow::BooleanBuilder>(source, rows, to);
      case TypeId::kInt: return AppendNumbers<arrow::Int32Builder>(source, rows, to);
      case TypeId::kLong: return AppendNumbers<arrow::Int64Builder>(source, rows, to);
      case TypeId::kFloat: return AppendNumbers<arrow::FloatBuilder>(source, rows, to);
      case TypeId::kDouble: return AppendNumbers<arrow::DoubleBuilder>(source, rows, to);
      case TypeId::kDate: return AppendNumbers<arrow::Date32Builder>(source, rows, to);
      case TypeId::kTime: return AppendTimes(source, rows, to);
      case TypeId::kTimestamp: case TypeId::kTimestampTz: case TypeId::kTimestampNs: case TypeId::kTimestampTzNs:
        return AppendNumbers<arrow::TimestampBuilder>(source, rows, to);
      case TypeId::kDecimal: return AppendDecimals(source, rows, to);
      case TypeId::kString: case TypeId::kBinary: case TypeId::kGeometry: case TypeId::kGeography:
        return AppendBytes(source, rows, to);
      case TypeId::kUuid: return AppendUuids(source, rows, to);
      case TypeId::kFixed: return AppendFixed(type.length, source, rows, to);
      case TypeId::kVariant: return AppendVariants(source, rows, to);
      case TypeId::kStruct: return AppendStructs(type, source, rows, to);
      case TypeId::kList: return AppendLists(type, source, rows, to);
      case TypeId::kMap: return AppendMaps(type, source, rows, to);
      case TypeId::kUnknown: return Check(to.AppendNulls(std::ssize(rows)));
        // clang-format on
    }
    // NOLINTEND(readability-avoid-return-with-void-value)
  }

 private:
  template <typename Cell, typename Builder, typename Add>
  static void ForEachCell(const Source& source, Rows rows, arrow::ArrayBuilder& to, const Add& add) {
    auto& builder = static_cast<Builder&>(to);
    const auto* cells = duckdb::UnifiedVectorFormat::GetDataUnsafe<Cell>(source.unified);
    for (const duckdb::idx_t row : rows) {
      const duckdb::idx_t at = source.unified.sel->get_index(row);
      source.unified.validity.RowIsValid(at) ? add(builder, cells[at]) : Check(builder.AppendNull());
    }
  }

  template <typename Builder>
  static void AppendNumbers(const Source& source, Rows rows, arrow::ArrayBuilder& to) {
    ForEachCell<typename Builder::value_type, Builder>(
        source, rows, to, [](Builder& builder, auto number) { builder.UnsafeAppend(number); });
  }

  static void AppendTimes(const Source& source, Rows rows, arrow::ArrayBuilder& to) {
    ForEachCell<int64_t, arrow::Time64Builder>(source, rows, to, [](auto& builder, int64_t micros) {
      if (micros == kMicrosInDay) Fail(ErrorKind::kInvalid, "24:00:00 is not a time of day");
      builder.UnsafeAppend(micros);
    });
  }

  static void AppendDecimals(const Source& source, Rows rows, arrow::ArrayBuilder& to) {
    WithDecimalStorage(source.logical_type.InternalType(), [&]<typename T>(T /*type*/) {
      ForEachCell<T, arrow::FixedSizeBinaryBuilder>(source, rows, to, [](auto& builder, T stored) {
        const Int128 unscaled = WidenDecimal(stored);
        builder.UnsafeAppend(reinterpret_cast<const uint8_t*>(&unscaled));
      });
    });
  }

  static void AppendUuids(const Source& source, Rows rows, arrow::ArrayBuilder& to) {
    ForEachCell<duckdb::hugeint_t, arrow::FixedSizeBinaryBuilder>(
        source, rows, to,
        [](auto& builder, duckdb::hugeint_t uuid) { builder.UnsafeAppend(UuidFromEngine(uuid).data()); });
  }

  void AppendFixed(int32_t length, const Source& source, Rows rows, arrow::ArrayBuilder& to) {
    bytes_ += std::ssize(rows) * length;
    ForEachCell<duckdb::string_t, arrow::FixedSizeBinaryBuilder>(
        source, rows, to, [&](auto& builder, const duckdb::string_t& cell) {
          if (std::cmp_not_equal(cell.GetSize(), length)) {
            Fail(ErrorKind::kInvalid, "a value of {} is not a fixed[{}]",
                 Plural(static_cast<int64_t>(cell.GetSize()), "byte"), length);
          }
          builder.UnsafeAppend(cell.GetData());
        });
  }

  void AppendBytes(const Source& source, Rows rows, arrow::ArrayBuilder& to) {
    ForEachCell<duckdb::string_t, arrow::BinaryBuilder>(
        source, rows, to,
        [&](auto& builder, const duckdb::string_t& cell) { AddBytes({cell.GetData(), cell.GetSize()}, builder); });
  }

  void AddBytes(std::string_view bytes, arrow::ArrayBuilder& to) {
    bytes_ += std::ssize(bytes);
    Check(static_cast<arrow::BinaryBuilder&>(to).Append(bytes));
  }

  static bool IsValid(const Source& source, duckdb::idx_t row) {
    return source.unified.validity.RowIsValid(source.unified.sel->get_index(row));
  }

  void AppendVariants(const Source& source, Rows rows, arrow::ArrayBuilder& to) {
    auto& builder = static_cast<arrow::StructBuilder&>(to);
    const duckdb::UnifiedVariantVectorData variants(source);
    for (const duckdb::idx_t row : rows) {
      const bool is_valid = IsValid(source, row);
      const VariantBytes bytes = is_valid ? TakeEngineVariant(variants, row) : VariantBytes();
      Check(builder.Append(is_valid));
      AddBytes(bytes.metadata, *builder.field_builder(0));
      AddBytes(bytes.value, *builder.field_builder(1));
    }
  }

  // The fields of a null struct are not read, as DuckDB may leave anything in them.
  void AppendStructs(const Type& type, const Source& source, Rows rows, arrow::ArrayBuilder& to) {
    auto& builder = static_cast<arrow::StructBuilder&>(to);
    while (!rows.empty()) {
      const bool is_valid = IsValid(source, rows.front());
      const Rows run(rows.begin(),
                     std::ranges::find_if(rows, [&](auto row) { return IsValid(source, row) != is_valid; }));
      rows = rows.subspan(run.size());
      for (size_t row = 0; row < run.size(); ++row) Check(builder.Append(is_valid));
      for (int at = 0; at < builder.num_fields(); ++at) {
        arrow::ArrayBuilder& child = *builder.field_builder(at);
        if (is_valid) {
          Append(type.fields[at].type, source.children[at], run, child);
        } else {
          Check(type.fields[at].required ? child.AppendEmptyValues(std::ssize(run))
                                         : child.AppendNulls(std::ssize(run)));
        }
      }
    }
  }

  // Calls `add` with the rows of each list's elements.
  template <typename Builder, typename Add>
  static void ForEachList(const Source& source, Rows rows, arrow::ArrayBuilder& to, const Add& add) {
    std::vector<duckdb::idx_t> elements;
    ForEachCell<duckdb::list_entry_t, Builder>(source, rows, to, [&](Builder& builder, duckdb::list_entry_t list) {
      Check(builder.Append());
      elements.resize(list.length);
      std::ranges::iota(elements, list.offset);
      add(builder, elements);
    });
  }

  void AppendLists(const Type& type, const Source& source, Rows rows, arrow::ArrayBuilder& to) {
    ForEachList<arrow::ListBuilder>(source, rows, to, [&](arrow::ListBuilder& builder, Rows elements) {
      Append(type.fields[0].type, source.children[0], elements, *builder.value_builder());
    });
  }

  void AppendMaps(const Type& type, const Source& source, Rows rows, arrow::ArrayBuilder& to) {
    ForEachList<arrow::MapBuilder>(source, rows, to, [&](arrow::MapBuilder& builder, Rows entries) {
      Append(type.fields[0].type, source.children[0].children[0], entries, *builder.key_builder());
      Append(type.fields[1].type, source.children[0].children[1], entries, *builder.item_builder());
    });
  }

  int64_t bytes_ = 0;
};

// Arrow's builders lose some of what the fields of nested types say, such as the ids in a map.
void RestoreType(arrow::ArrayData& column, const std::shared_ptr<arrow::DataType>& type) {
  column.type = type;
  for (int at = 0; at < type->num_fields(); ++at) RestoreType(*column.child_data[at], type->field(at)->type());
}

}  // namespace

BatchBuilder::BatchBuilder(duckdb::ClientContext& context, Schema schema)
    : context_(&context),
      schema_(std::move(schema)),
      types_(ToEngineTypes(schema_)),
      columns_(Unwrap(arrow::RecordBatchBuilder::Make(ToArrowSchema(schema_), arrow::default_memory_pool(), 0))) {}

BatchBuilder::~BatchBuilder() = default;

void BatchBuilder::Append(duckdb::DataChunk& chunk) {
  std::vector<duckdb::idx_t> rows(chunk.size());
  std::ranges::iota(rows, 0);
  ColumnAppender appender;
  for (int at = 0; at < columns_->num_fields(); ++at) {
    const Field& field = schema_.fields[at];
    duckdb::Vector& given = chunk.data[at];
    const bool needs_cast = given.GetType() != types_[at] && field.type.id != TypeId::kUnknown;
    duckdb::Vector vector = needs_cast ? duckdb::Vector(types_[at], chunk.size()) : duckdb::Vector(given);
    try {
      std::string problem;
      if (needs_cast && !duckdb::VectorOperations::TryCast(*context_, given, vector, chunk.size(), &problem)) {
        const bool is_sum = given.GetType().id() == duckdb::LogicalTypeId::HUGEINT;
        Fail(ErrorKind::kInvalid, "{}{}", problem, is_sum ? ". Cast it to DECIMAL(38, 0)" : "");
      }
      Source source;
      duckdb::Vector::RecursiveToUnifiedFormat(vector, chunk.size(), source);
      appender.Append(field.type, source, rows, *columns_->GetField(at));
    } catch (const Error& error) {
      throw error.At(Format("column {}", Quote(field.name)));
    }
  }
  rows_ += std::ssize(rows);
  bytes_ += appender.bytes();
}

bool BatchBuilder::is_full() const { return rows_ >= kFullBatchRows || bytes_ >= kFullBatchBytes; }

Batch BatchBuilder::Finish() {
  arrow::ArrayDataVector columns(columns_->num_fields());
  for (int at = 0; at < columns_->num_fields(); ++at) {
    columns[at] = Unwrap(columns_->GetField(at)->Finish())->data();
    RestoreType(*columns[at], columns_->schema()->field(at)->type());
  }
  bytes_ = 0;
  return arrow::RecordBatch::Make(columns_->schema(), std::exchange(rows_, 0), std::move(columns));
}

}  // namespace calve
