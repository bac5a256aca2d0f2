#include <duckdb/function/scalar/variant_utils.hpp>
#include <map>

#include "data/variant/encoding.h"
#include "sql/engine/convert/cells.h"
#include "sql/engine/convert/types.h"
#include "sql/engine/convert/variants.h"

namespace calve {
namespace {

class VariantEncoder {
 public:
  VariantEncoder(const duckdb::UnifiedVariantVectorData& variants, duckdb::idx_t row)
      : variants_(&variants), row_(row) {}

  VariantBytes Encode() && {
    Add(0, 0);
    return {.metadata = MakeVariantMetadata(names_), .value = std::move(out_)};
  }

 private:
  using Kind = duckdb::VariantLogicalType;
  using Utils = duckdb::VariantUtils;

  static std::string_view View(const duckdb::string_t& text) { return {text.GetData(), text.GetSize()}; }

  void Add(uint32_t part, int depth) {
    const std::string_view bytes = View(variants_->GetData(row_)).substr(variants_->GetByteOffset(row_, part));
    const auto copy = [&](VariantTag tag, size_t size) { AppendVariantPrimitive(tag, bytes.substr(0, size), out_); };
    // NOLINTBEGIN(readability-avoid-return-with-void-value): a table reads better than breaks.
    switch (variants_->GetTypeId(row_, part)) {
        // clang-format off
      case Kind::OBJECT: return AddContainer(part, true, depth + 1);
      case Kind::ARRAY: return AddContainer(part, false, depth + 1);
      case Kind::VARIANT_NULL: return copy(VariantTag::kNull, 0);
      case Kind::BOOL_TRUE: return copy(VariantTag::kTrue, 0);
      case Kind::BOOL_FALSE: return copy(VariantTag::kFalse, 0);
      case Kind::INT8: return copy(VariantTag::kInt8, 1);
      case Kind::INT16: return copy(VariantTag::kInt16, 2);
      case Kind::INT32: return copy(VariantTag::kInt32, 4);
      case Kind::INT64: return copy(VariantTag::kInt64, 8);
      case Kind::FLOAT: return copy(VariantTag::kFloat, 4);
      case Kind::DOUBLE: return copy(VariantTag::kDouble, 8);
      case Kind::DATE: return copy(VariantTag::kDate, 4);
      case Kind::TIME_MICROS: return copy(VariantTag::kTime, 8);
      case Kind::TIMESTAMP_MICROS: return copy(VariantTag::kTimestamp, 8);
      case Kind::TIMESTAMP_MICROS_TZ: return copy(VariantTag::kTimestampTz, 8);
      case Kind::TIMESTAMP_NANOS:
        return copy(bytes.substr(8).starts_with(kZonedNanosMark) ? VariantTag::kTimestampTzNs : VariantTag::kTimestampNs, 8);
      case Kind::VARCHAR: return AppendVariantString(View(Utils::DecodeStringData(*variants_, row_, part)), out_);
      case Kind::BLOB: return AppendVariantBinary(View(Utils::DecodeStringData(*variants_, row_, part)), out_);
      default: return AddOther(Utils::ConvertVariantToValue(*variants_, row_, part));
        // clang-format on
    }
    // NOLINTEND(readability-avoid-return-with-void-value)
  }

  void AddOther(duckdb::Value value) {
    const auto add_long = [&](VariantTag tag) {
      const auto number = value.GetValueUnsafe<int64_t>();
      AppendVariantPrimitive(tag, {reinterpret_cast<const char*>(&number), sizeof number}, out_);
    };
    if (value.type().IsIntegral()) {
      if (value.DefaultTryCastAs(duckdb::LogicalTypeId::BIGINT)) {
        add_long(VariantTag::kInt64);
        return;
      }
      if (!value.DefaultTryCastAs(duckdb::LogicalType::DECIMAL(kMaxDecimalPrecision, 0))) value = value.ToString();
    }
    const Type type = FromEngineType(value.type());
    value = value.DefaultCastAs(ToEngineType(type));
    const Value cell = FromEngineValue(type, value).value_or(Value());
    if (type.id == TypeId::kDecimal) {
      AppendVariantDecimal(std::get<Int128>(cell), type.precision, type.scale, out_);
    } else if (type.id == TypeId::kUuid) {
      AppendVariantPrimitive(VariantTag::kUuid, std::get<std::string>(cell), out_);
    } else if (type.id == TypeId::kTimestamp) {
      add_long(VariantTag::kTimestamp);
    } else {
      AppendVariantString(value.ToString(), out_);
    }
  }

  void AddContainer(uint32_t part, bool is_object, int depth) {
    CheckVariantDepth(depth);
    const duckdb::VariantNestedData nested = Utils::DecodeNestedData(*variants_, row_, part);
    const size_t start = out_.size();
    std::vector<VariantItem> items;
    for (uint32_t child = nested.children_idx; items.size() < nested.child_count; ++child) {
      VariantItem& item = items.emplace_back(out_.size() - start);
      if (is_object) {
        item.name = View(variants_->GetKey(row_, variants_->GetKeysIndex(row_, child)));
        const auto [known, is_new] = id_by_name_.try_emplace(item.name, names_.size());
        if (is_new) names_.push_back(item.name);
        item.id = known->second;
      }
      Add(variants_->GetValuesIndex(row_, child), depth);
    }
    is_object ? WrapVariantObject(items, start, out_) : WrapVariantArray(items, start, out_);
  }

  const duckdb::UnifiedVariantVectorData* variants_;
  duckdb::idx_t row_;
  std::vector<std::string_view> names_;
  std::map<std::string_view, uint32_t> id_by_name_;
  std::string out_;
};

}  // namespace

VariantBytes TakeEngineVariant(const duckdb::UnifiedVariantVectorData& variants, duckdb::idx_t row) {
  return VariantEncoder(variants, row).Encode();
}

}  // namespace calve
