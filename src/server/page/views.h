#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "server/page/page.h"
#include "stream/report/result_row.h"
#include "table/scan/time_travel.h"

// The views behind TableView(), which makes their numbers and text safe for a browser.
namespace calve {

// The part of a list that a request asks for.
struct ViewWindow {
  size_t offset = 0;
  size_t limit = 0;

  bool Holds(size_t index) const { return index >= offset && index - offset < limit; }

  // The answer for a list of `total` items, of which `item(index)` makes one.
  template <typename Item>
  ResultRow Of(size_t total, const Item& item) const {
    ResultRow items = ResultRow::array();
    for (size_t at = offset; at < total && Holds(at); ++at) items.push_back(item(at));
    return {{"total", total}, {"offset", offset}, {"items", std::move(items)}};
  }
};

// A parameter of the wrong form is a kUsage error that names it.
struct ViewRequest {
  const Table& table;
  const ViewParameters& parameters;

  std::optional<std::string> Text(std::string_view name) const;
  std::optional<int64_t> Number(std::string_view name, int64_t least = INT64_MIN, int64_t most = INT64_MAX) const;
  size_t Index(std::string_view name) const;  // Required.

  ViewWindow Window() const;      // From `offset` and `limit`.
  SnapshotChoice Choice() const;  // From `snapshot`.

  // The one chosen, or else the current one. Null if the table is empty.
  const Snapshot* ChosenOrCurrent() const { return ChooseSnapshot(table, Choice()).snapshot; }
};

// At most `bytes` of the text, and then an ellipsis if there was more.
std::string Shortened(std::string text, size_t bytes);

ResultRow OverviewView(const ViewRequest& request);
ResultRow SchemaView(const ViewRequest& request);
ResultRow SnapshotsView(const ViewRequest& request);
ResultRow TimelineView(const ViewRequest& request);
ResultRow ManifestsView(const ViewRequest& request);
ResultRow EntriesView(const ViewRequest& request);
ResultRow MetricsView(const ViewRequest& request);
ResultRow SizesView(const ViewRequest& request);
ResultRow PartitionsView(const ViewRequest& request);
ResultRow StreamsView(const ViewRequest& request);
ResultRow PositionsView(const ViewRequest& request);
ResultRow RowsView(const ViewRequest& request);

}  // namespace calve
