#include "table/rows/index/row_versions.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.h"
#include "table/rows/sortable_bytes.h"

namespace calve {
namespace {

void AppendVersion(std::string& out, const Value& value) {
  if (IsNull(value)) return;
  out += '\1';
  AppendSortable(out, value);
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
