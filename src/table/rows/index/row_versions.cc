#include "table/rows/index/row_versions.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>
#include <variant>

#include "base/error.h"

namespace calve {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63;

void AppendSortable(std::string& out, uint64_t word) {
  word = std::byteswap(word);
  out.append(reinterpret_cast<const char*>(&word), sizeof word);
}

void AppendVersion(std::string& out, const Value& value) {
  if (IsNull(value)) return;
  out += '\1';
  if (const auto* whole = std::get_if<int64_t>(&value)) {
    AppendSortable(out, static_cast<uint64_t>(*whole) ^ kSignBit);
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    out += *text;
  } else if (const auto* real = std::get_if<double>(&value)) {
    const uint64_t bits = IsNaN(value) ? ~kSignBit : std::bit_cast<uint64_t>(*real);
    AppendSortable(out, (bits & kSignBit) != 0 ? ~bits : bits ^ kSignBit);
  } else if (const auto* decimal = std::get_if<Int128>(&value)) {
    AppendSortable(out, static_cast<uint64_t>(*decimal >> 64) ^ kSignBit);
    AppendSortable(out, static_cast<uint64_t>(*decimal));
  } else {
    out += static_cast<char>(std::get<bool>(value));
  }
}

// Without leading zeros.
std::optional<std::string_view> DigitsOfVersion(std::string_view version) {
  if (version.size() < 2 || version.find_first_not_of("0123456789", 1) != std::string_view::npos) return std::nullopt;
  return version.substr(std::min(version.find_first_not_of('0', 1), version.size()));
}

}  // namespace

bool IsOlderVersion(std::string_view version, std::string_view other) {
  if (version.size() == other.size()) return version < other;  // As any two numbers or times are.
  const std::optional<std::string_view> left = DigitsOfVersion(version);
  const std::optional<std::string_view> right = DigitsOfVersion(other);
  return left && right ? std::pair(left->size(), *left) < std::pair(right->size(), *right) : version < other;
}

RowVersions::RowVersions(const Schema& schema, FieldId column, const arrow::RecordBatch& rows) {
  if (column == 0) return;
  const auto field = std::ranges::find(schema.fields, column, &Field::id);
  if (field == schema.fields.end() || field->type.is_nested() || field->type.id == TypeId::kVariant) {
    Fail(ErrorKind::kUsage, "changes can be ordered only by a top-level column of a primitive type");
  }
  const std::shared_ptr<arrow::Array> cells = rows.column(static_cast<int>(field - schema.fields.begin()));
  ends_.reserve(cells->length() + 1);
  ends_.push_back(0);
  for (int64_t row = 0; row < cells->length(); ++row) {
    AppendVersion(bytes_, ValueAt(*cells, row));
    ends_.push_back(bytes_.size());
  }
}

}  // namespace calve
