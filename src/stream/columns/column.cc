#include "stream/columns/column.h"

#include <algorithm>

#include "base/text.h"

namespace calve {

std::string MatchName(std::string_view name) {
  std::string folded = FoldName(name);
  return folded.empty() ? "_blank" : folded;  // Other engines cannot read a column with no name.
}

const Datum* FindByName(const Datum& object, std::string_view name) {
  if (object.value.kind != DatumKind::kObject) return nullptr;
  if (const Datum* exact = object.Find(name)) return exact;
  const auto is_alike = [folded = MatchName(name)](const Datum& item) { return MatchName(item.key) == folded; };
  const auto found = std::ranges::find_if(object.items, is_alike);
  return found != object.items.end() ? &*found : nullptr;
}

const Datum* FindByPath(const Datum& object, std::string_view path) {
  const size_t dot = path.find('.');
  if (const Datum* whole = FindByName(object, path); whole != nullptr || dot == std::string_view::npos) return whole;
  const Datum* step = FindByName(object, path.substr(0, dot));
  return step != nullptr ? FindByPath(*step, path.substr(dot + 1)) : nullptr;
}

const Column* ColumnsView::FindColumn(std::string_view key) const {
  const int32_t position = columns.front().FindChild(key);
  const Column* column = position != Column::kNone ? &columns[columns.front().children[position]] : nullptr;
  return column != nullptr && column->rule.exists() ? column : nullptr;
}

bool ColumnsView::KeepsAsColumns(std::initializer_list<std::string_view> keys) const {
  return !keying.enveloped &&
         std::ranges::all_of(keys, [&](std::string_view key) { return columns.front().by_name.contains(key); });
}

int32_t Column::FindChild(std::string_view key) const {
  if (const auto exact = by_name.find(key); exact != by_name.end()) return exact->second;
  const auto [first, last] = by_match_name.equal_range(MatchName(key));
  return first != last && std::next(first) == last ? first->second : kNone;
}

Field ToField(const std::vector<Column>& columns, int32_t index) {
  Field field = columns[index].rule.field;
  for (const int32_t child : columns[index].children) {
    if (columns[child].rule.exists()) field.type.fields.push_back(ToField(columns, child));
  }
  return field;
}

}  // namespace calve
