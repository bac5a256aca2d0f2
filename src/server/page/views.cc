#include "server/page/views.h"

#include <algorithm>
#include <ranges>
#include <vector>

#include "base/error.h"
#include "stream/report/table_report.h"

namespace calve {
namespace {

constexpr int64_t kDefaultViewLimit = 100;
constexpr int64_t kMaxViewLimit = 1000;
constexpr size_t kMaxViewTextBytes = 8192;

struct NamedView {
  std::string_view name;
  ResultRow (*make)(const ViewRequest&);
  std::vector<std::string> parameters;
};

const NamedView& FindNamedView(std::string_view name) {
  static const std::vector<NamedView> kViews = {
      {"overview", OverviewView, {}},
      {"health", [](const ViewRequest& request) { return HealthFacts(request.table); }, {}},
      {"schema", SchemaView, {"id", "offset", "limit"}},
      {"snapshots", SnapshotsView, {"offset", "limit"}},
      {"timeline", TimelineView, {}},
      {"manifests", ManifestsView, {"snapshot", "offset", "limit"}},
      {"entries", EntriesView, {"snapshot", "manifest", "offset", "limit"}},
      {"metrics", MetricsView, {"snapshot", "manifest", "entry", "offset", "limit"}},
      {"sizes", SizesView, {"snapshot"}},
      {"partitions", PartitionsView, {"snapshot", "order", "offset", "limit"}},
      {"streams", StreamsView, {}},
      {"positions", PositionsView, {"stream", "offset", "limit"}},
      {"rows", RowsView, {"snapshot", "where", "limit"}}};
  const auto found = std::ranges::find(kViews, name, &NamedView::name);
  if (found != kViews.end()) return *found;
  std::vector<std::string> names;
  names.reserve(kViews.size());
  for (const NamedView& view : kViews) names.emplace_back(view.name);
  Fail(ErrorKind::kNotFound, "there is no view {}. The views are: {}", Quote(name), Join(names, ", "));
}

// JavaScript rounds integers past 2^53, so those become strings. Snapshot ids always do, to have one type.
void FitForBrowser(ResultRow& value, bool is_snapshot_id) {
  constexpr int64_t kLargestExact = (int64_t{1} << 53) - 1;
  if (value.is_object()) {
    for (const auto& [key, member] : value.items()) {
      FitForBrowser(member, key.ends_with("snapshot_id") || key == "parent_id");
    }
  } else if (value.is_array()) {
    for (ResultRow& item : value) FitForBrowser(item, false);
  } else if (value.is_string()) {
    auto& text = value.get_ref<std::string&>();
    text = Shortened(std::move(text), kMaxViewTextBytes);
  } else if (value.is_number_integer()) {
    const auto number = value.get<int64_t>();
    if (is_snapshot_id || number > kLargestExact || number < -kLargestExact) value = std::to_string(number);
  }
}

}  // namespace

std::optional<std::string> ViewRequest::Text(std::string_view name) const {
  const auto found = parameters.find(name);
  return found == parameters.end() ? std::nullopt : std::optional(found->second);
}

std::optional<int64_t> ViewRequest::Number(std::string_view name, int64_t least, int64_t most) const {
  const std::optional<std::string> text = Text(name);
  if (!text) return std::nullopt;
  const std::optional<int64_t> number = ParseInteger(*text);
  if (!number) Fail(ErrorKind::kUsage, "the parameter {} must be a whole number, not {}", name, Quote(*text));
  if (*number < least) Fail(ErrorKind::kUsage, "the parameter {} must be at least {}, not {}", name, least, *number);
  if (*number > most) Fail(ErrorKind::kUsage, "the parameter {} must be at most {}, not {}", name, most, *number);
  return number;
}

size_t ViewRequest::Index(std::string_view name) const {
  const std::optional<int64_t> index = Number(name, 0);
  if (!index) Fail(ErrorKind::kUsage, "the parameter {} is missing: give its place in the list, from 0", name);
  return static_cast<size_t>(*index);
}

ViewWindow ViewRequest::Window() const {
  return {.offset = static_cast<size_t>(Number("offset", 0).value_or(0)),
          .limit = static_cast<size_t>(Number("limit", 1, kMaxViewLimit).value_or(kDefaultViewLimit))};
}

SnapshotChoice ViewRequest::Choice() const { return {.snapshot_id = Number("snapshot")}; }

std::string Shortened(std::string text, size_t bytes) {
  if (text.size() <= bytes) return text;
  while (bytes > 0 && (static_cast<unsigned char>(text[bytes]) & 0xC0) == 0x80) --bytes;
  return text.substr(0, bytes) + "…";
}

std::string TableView(const Table& table, std::string_view view, const ViewParameters& parameters) {
  const NamedView& named = FindNamedView(view);
  for (const std::string& name : std::views::keys(parameters)) {
    if (std::ranges::contains(named.parameters, name)) continue;
    Fail(ErrorKind::kUsage, "the view {} has no parameter {}. It takes: {}", view, Quote(name),
         named.parameters.empty() ? "none" : Join(named.parameters, ", "));
  }
  ResultRow answer = named.make({.table = table, .parameters = parameters});
  FitForBrowser(answer, false);
  return answer.dump(-1, ' ', false, ResultRow::error_handler_t::replace);
}

}  // namespace calve
