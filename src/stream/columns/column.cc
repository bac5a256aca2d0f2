#include "stream/columns/column.h"

#include "base/text.h"

namespace calve {

std::string MatchName(std::string_view name) {
  std::string folded = FoldName(name);
  return folded.empty() ? "_blank" : folded;  // Other engines cannot read a column with no name.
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
