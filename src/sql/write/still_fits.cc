#include "sql/write/still_fits.h"

#include <algorithm>
#include <vector>

#include "base/error.h"

namespace calve {
namespace {

bool FieldsStillFit(const std::vector<Field>& written, const std::vector<Field>& current) {
  const auto is_kept = [&](const Field& field) {
    const auto now = std::ranges::find(current, field.id, &Field::id);
    if (now == current.end() || now->name != field.name || (now->required && !field.required)) return false;
    if (!field.type.is_nested()) return now->type == field.type;
    return now->type.id == field.type.id && FieldsStillFit(field.type.fields, now->type.fields);
  };
  const auto has_value = [&](const Field& field) {
    return !field.required || !IsNull(field.initial_default) || std::ranges::contains(written, field.id, &Field::id);
  };
  return std::ranges::all_of(written, is_kept) && std::ranges::all_of(current, has_value);
}

// For a partition spec or a sort order.
template <typename Layouts, typename Layout>
bool HasLayout(const Layouts& layouts, const Layout& wanted) {
  return std::ranges::any_of(layouts,
                             [&](const auto& known) { return known.id == wanted.id && known.fields == wanted.fields; });
}

}  // namespace

void RequireFilesStillFit(const TableMetadata& planned, const Attempt& attempt) {
  const TableMetadata& table = attempt.metadata();
  const auto require = [&](bool holds, std::string_view what) {
    if (!holds) Fail(ErrorKind::kConflict, "another writer has changed the {} of {}", what, attempt.table().Label());
  };
  // Each version has its own kinds of delete file.
  if (table.format_version > planned.format_version) {
    Fail(ErrorKind::kConflict, "{} has been upgraded to format version {}", attempt.table().Label(),
         table.format_version);
  }
  require(table.location == planned.location, "location");
  require(FieldsStillFit(planned.schema().fields, table.schema().fields), "columns");
  require(HasLayout(table.specs, planned.spec()), "partitioning");
  require(planned.sort_order().fields.empty() || HasLayout(table.sort_orders, planned.sort_order()), "sort order");
}

}  // namespace calve
