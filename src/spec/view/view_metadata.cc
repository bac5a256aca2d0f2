#include "spec/view/view_metadata.h"

#include <algorithm>
#include <limits>
#include <ranges>
#include <set>

#include "base/error.h"
#include "spec/validate.h"

namespace calve {
namespace {

constexpr std::string_view kHistorySizeProperty = "version.history.num-entries";
constexpr std::string_view kDropDialectProperty = "replace.drop-dialect.allowed";

template <typename Item>
const Item& ViewItemById(const std::vector<Item>& items, int32_t id, std::string_view noun) {
  const auto found = std::ranges::find(items, id, &Item::id);
  if (found == items.end()) Fail(ErrorKind::kInvalid, "the view has no {} {}", noun, id);
  return *found;
}

template <typename Item>
std::set<int32_t> DistinctIds(const std::vector<Item>& items, std::string_view noun) {
  std::set<int32_t> ids;
  for (const Item& item : items) {
    if (!ids.insert(item.id).second) Fail(ErrorKind::kInvalid, "the view has {} {} twice", noun, item.id);
  }
  return ids;
}

// The id of the item that `is_same` finds, or else the one under which `item` has been added.
template <typename Item, typename IsSame>
int32_t FindOrAdd(std::vector<Item>& items, Item item, int32_t first_id, const IsSame& is_same) {
  item.id = first_id;
  for (const Item& other : items) {
    if (is_same(other, item)) return other.id;
    if (other.id == std::numeric_limits<int32_t>::max()) Fail(ErrorKind::kInvalid, "the view has run out of ids");
    item.id = std::max(item.id, other.id + 1);
  }
  return items.emplace_back(std::move(item)).id;
}

bool SameDefinition(const ViewVersion& a, ViewVersion b) {
  b.id = a.id;
  b.timestamp_ms = a.timestamp_ms;
  return a == b;
}

std::set<std::string> DialectsOf(const ViewVersion& version) {
  std::set<std::string> dialects;
  for (const ViewRepresentation& query : version.representations) {
    if (query.unknown_json.empty() && !dialects.insert(ToLower(query.dialect)).second) {
      Fail(ErrorKind::kInvalid, "a version of the view has two queries in the dialect {}", Quote(query.dialect));
    }
  }
  return dialects;
}

void RequireDialectsKept(const ViewVersion& before, const ViewVersion& after) {
  const std::set<std::string> kept = DialectsOf(after);
  for (const std::string& dialect : DialectsOf(before)) {
    if (kept.contains(dialect)) continue;
    Fail(ErrorKind::kInvalid, "the view would lose its query in the dialect {}. Give one, or set {} to true",
         Quote(dialect), kDropDialectProperty);
  }
}

void ExpireVersions(ViewMetadata& view) {
  const int64_t limit = GetInteger(view.properties, kHistorySizeProperty, 10);
  if (limit < 1) Fail(ErrorKind::kInvalid, "the property {} must be at least 1, not {}", kHistorySizeProperty, limit);
  std::set<int32_t> kept = {view.current_version_id};
  for (const int32_t id : DistinctIds(view.versions, "version") | std::views::reverse) {
    if (std::ssize(kept) < limit) kept.insert(id);
  }
  std::erase_if(view.versions, [&](const ViewVersion& version) { return !kept.contains(version.id); });
  // A log with a gap would name the wrong version for the time of the gap.
  const auto gap = std::ranges::find_if(view.version_log | std::views::reverse,
                                        [&](const ViewLogEntry& entry) { return !kept.contains(entry.version_id); });
  view.version_log.erase(view.version_log.begin(), gap.base());
}

}  // namespace

const ViewVersion& ViewMetadata::VersionById(int32_t id) const { return ViewItemById(versions, id, "version"); }
const Schema& ViewMetadata::SchemaById(int32_t id) const { return ViewItemById(schemas, id, "schema"); }

void ValidateView(const ViewMetadata& view) {
  if (view.uuid.empty() || view.location.empty()) Fail(ErrorKind::kInvalid, "a view needs a UUID and a location");
  DistinctIds(view.versions, "version");
  const std::set<int32_t> schema_ids = DistinctIds(view.schemas, "schema");
  for (const ViewVersion& version : view.versions) {
    if (!schema_ids.contains(version.schema_id)) {
      Fail(ErrorKind::kInvalid, "the view has no schema {}", version.schema_id);
    }
    DialectsOf(version);
  }
  view.version();
}

ViewMetadata WithCurrentVersion(ViewMetadata view, ViewVersion version, Schema schema) {
  ValidateFields(schema.fields);
  const bool is_first = view.versions.empty();
  if (!is_first && !GetBoolean(view.properties, kDropDialectProperty, false)) {
    RequireDialectsKept(view.version(), version);
  }
  const int64_t now_ms = version.timestamp_ms;
  version.schema_id = FindOrAdd(view.schemas, std::move(schema), 0, std::mem_fn(&Schema::SameColumns));
  const int32_t id = FindOrAdd(view.versions, std::move(version), 1, SameDefinition);
  if (is_first || id != view.current_version_id) view.version_log.push_back({.timestamp_ms = now_ms, .version_id = id});
  view.current_version_id = id;
  ExpireVersions(view);
  ValidateView(view);
  return view;
}

}  // namespace calve
