#include <cmath>
#include <cstring>

#include "base/error.h"
#include "base/limits.h"
#include "data/output/json_text.h"
#include "data/variant.h"
#include "data/variant/encoding.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

template <typename Number>
Number TakeNumber(std::string_view& bytes) {
  Number number{};
  std::memcpy(&number, TakeVariantBytes(bytes, sizeof number).data(), sizeof number);
  return number;
}

std::string_view TakeSized(std::string_view& bytes) {
  const uint32_t size = TakeVariantSize(bytes, sizeof(uint32_t));
  return TakeVariantBytes(bytes, size);
}

class VariantPrinter {
 public:
  VariantPrinter(std::string_view metadata, size_t value_bytes, std::string& out)
      : names_(metadata), unread_(value_bytes), start_(out.size()), out_(&out) {}

  // The value is at the front of `bytes`.
  void Print(std::string_view bytes, int depth) {
    const VariantKind kind = KindOfVariant(bytes);
    if (kind == VariantKind::kObject || kind == VariantKind::kArray) {
      PrintContainer(bytes, kind == VariantKind::kObject, depth + 1);
      return;
    }
    const size_t size = bytes.size();
    const uint32_t header = TakeVariantSize(bytes, 1) >> 2;
    if (kind == VariantKind::kShortString) {
      AppendJsonString(TakeVariantBytes(bytes, header), *out_);
    } else {
      PrintPrimitive(static_cast<VariantTag>(header), bytes);
    }
    Spend(size - bytes.size());
  }

 private:
  // Items that shared their bytes could make a small value print without end. So could one long name, used often.
  void Spend(size_t bytes) {
    if (bytes > unread_) FailDamagedVariant("its items overlap");
    unread_ -= bytes;
    if (std::cmp_greater(out_->size() - start_, ProcessLimits().block_bytes)) {
      Fail(ErrorKind::kInvalid, "a variant is more than {} as JSON. Raise the limit with --max-block-size",
           FormatByteSize(ProcessLimits().block_bytes));
    }
  }

  void PrintContainer(std::string_view bytes, bool is_object, int depth) {
    CheckVariantDepth(depth);
    const VariantContainer container(bytes);
    Spend(container.items().data() - bytes.data());
    *out_ += is_object ? '{' : '[';
    for (uint32_t index = 0; index < container.size(); ++index) {
      if (index > 0) *out_ += ',';
      if (is_object) {
        AppendJsonString(names_[container.id(index)], *out_);
        *out_ += ':';
      }
      Print(container.items().substr(container.offset(index)), depth);
    }
    *out_ += is_object ? '}' : ']';
  }

  void PrintPrimitive(VariantTag tag, std::string_view& bytes) {
    // NOLINTBEGIN(readability-avoid-return-with-void-value): a table reads better than breaks.
    switch (tag) {
        // clang-format off
      case VariantTag::kNull: return PrintBare("null");
      case VariantTag::kTrue: return PrintBare("true");
      case VariantTag::kFalse: return PrintBare("false");
      case VariantTag::kInt8: return AppendNumber(TakeNumber<int8_t>(bytes), *out_);
      case VariantTag::kInt16: return AppendNumber(TakeNumber<int16_t>(bytes), *out_);
      case VariantTag::kInt32: return AppendNumber(TakeNumber<int32_t>(bytes), *out_);
      case VariantTag::kInt64: return AppendNumber(TakeNumber<int64_t>(bytes), *out_);
      case VariantTag::kFloat: return PrintReal(TakeNumber<float>(bytes));
      case VariantTag::kDouble: return PrintReal(TakeNumber<double>(bytes));
      case VariantTag::kDecimal4: return PrintDecimal<int32_t>(bytes);
      case VariantTag::kDecimal8: return PrintDecimal<int64_t>(bytes);
      case VariantTag::kDecimal16: return PrintDecimal<Int128>(bytes);
      case VariantTag::kDate: return PrintQuoted(TypeId::kDate, int64_t{TakeNumber<int32_t>(bytes)});
      case VariantTag::kTime: return PrintQuoted(TypeId::kTime, TakeNumber<int64_t>(bytes));
      case VariantTag::kTimestamp: return PrintQuoted(TypeId::kTimestamp, TakeNumber<int64_t>(bytes));
      case VariantTag::kTimestampTz: return PrintQuoted(TypeId::kTimestampTz, TakeNumber<int64_t>(bytes));
      case VariantTag::kTimestampNs: return PrintQuoted(TypeId::kTimestampNs, TakeNumber<int64_t>(bytes));
      case VariantTag::kTimestampTzNs: return PrintQuoted(TypeId::kTimestampTzNs, TakeNumber<int64_t>(bytes));
      case VariantTag::kBinary: return PrintQuoted(TypeId::kBinary, std::string(TakeSized(bytes)));
      case VariantTag::kUuid: return PrintQuoted(TypeId::kUuid, std::string(TakeVariantBytes(bytes, 16)));
      case VariantTag::kString: return AppendJsonString(TakeSized(bytes), *out_);
        // clang-format on
    }
    // NOLINTEND(readability-avoid-return-with-void-value)
    Fail(ErrorKind::kInvalid, "a variant holds a value of type {}, which Calve does not know", static_cast<int>(tag));
  }

  void PrintBare(std::string_view text) { *out_ += text; }

  void PrintQuoted(TypeId type, const Value& value) { AppendJsonString(ToText(Primitive(type), value), *out_); }

  template <typename Real>
  void PrintReal(Real real) {
    if (std::isfinite(real)) {
      AppendNumber(real, *out_);
    } else {
      PrintQuoted(TypeId::kDouble, double{real});
    }
  }

  template <typename Unscaled>
  void PrintDecimal(std::string_view& bytes) {
    const int32_t scale = TakeNumber<uint8_t>(bytes);
    if (scale > kMaxDecimalPrecision) FailDamagedVariant("a decimal's scale is over 38");
    PrintBare(ToText({.id = TypeId::kDecimal, .scale = scale}, Int128{TakeNumber<Unscaled>(bytes)}));
  }

  VariantNames names_;
  size_t unread_;
  size_t start_;
  std::string* out_;
};

}  // namespace

void AppendVariantAsJson(std::string_view metadata, std::string_view value, std::string& out) {
  VariantPrinter(metadata, value.size(), out).Print(value, 0);
}

}  // namespace calve
