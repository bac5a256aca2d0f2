#include "stream/keyed/rows_by_key.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "stream/keyed/patches.h"

namespace calve {

std::vector<Batch> ReadRowsByKey(const Table& table, KeyIndex& index, const ByteStrings& keys) {
  constexpr size_t kRowsPerBatch = size_t{1} << 16;
  std::vector<std::pair<uint32_t, uint32_t>> places;
  for (size_t at = 0; at < keys.ends.size(); ++at) {
    const std::span<const KeyEntry> found = index.Find(keys[at]);
    if (found.size() > 1) {
      Fail(ErrorKind::kInvalid,
           "{} has several rows for one group, so there is no telling which to add to. Leave one row for each group",
           table.Label());
    }
    if (!found.empty()) places.emplace_back(found.front().place.file, found.front().place.row);
  }
  std::ranges::sort(places);
  places.erase(std::ranges::unique(places).begin(), places.end());

  std::vector<const DataFile*> sources;
  std::vector<RowRecipe> recipes;
  for (const auto& [file, row] : places) {
    const DataFile* source = &index.files().at(file).entry.file;
    if (sources.empty() || sources.back() != source) sources.push_back(source);
    recipes.push_back({.row = {.file = static_cast<uint32_t>(sources.size() - 1), .row = row}});
  }
  std::vector<Batch> rows;
  for (size_t at = 0; at < recipes.size(); at += kRowsPerBatch) {
    const auto part = std::span(recipes).subspan(at, std::min(kRowsPerBatch, recipes.size() - at));
    rows.push_back(MakeRows(table, sources, part, table.metadata().schema()));
  }
  return rows;
}

}  // namespace calve
