// Where the table's streams and consumers stand.

#include <ranges>
#include <vector>

#include "base/error.h"
#include "server/page/views.h"
#include "stream/admin.h"
#include "stream/report/table_report.h"
#include "stream/table_source/table_positions.h"

namespace calve {

// With the server's time, so that ages do not depend on the browser's clock.
ResultRow StreamsView(const ViewRequest& request) {
  return {{"now", TimeText(request.table.runtime().clock->WallMillis())},
          {"watermark", TableFacts(request.table)["watermark"]},
          {"streams", StreamSummaries(request.table)},
          {"consumers", ConsumerSummaries(request.table)}};
}

ResultRow PositionsView(const ViewRequest& request) {
  const std::optional<std::string> name = request.Text("stream");
  if (!name) Fail(ErrorKind::kUsage, "the parameter stream is missing: give a stream's name");
  const ViewWindow window = request.Window();
  const StreamStatus stream = std::move(ListStreams(request.table, name).front());
  std::vector<ResultRow> rows;
  size_t total = 0;
  for (const auto& [topic, position] : stream.topics) {
    for (size_t number = 0; number < position.partitions.size(); ++number) {
      if (!window.Holds(total++)) continue;
      rows.push_back({{"topic", topic}, {"partition", number}, {"offset", position.partitions[number].offset}});
    }
  }
  for (const FilePosition& file : stream.files | std::views::values) {
    if (!window.Holds(total++)) continue;
    rows.push_back({{"file", file.location}, {"lines", file.lines}, {"bytes", file.bytes}});
    if (IsTableSource(file.location)) rows.back()["position"] = DescribeTablePosition(file);
    if (file.location.starts_with("flink:")) rows.back()["position"] = Format("checkpoint {}", file.cursor);
  }
  return window.Of(total, [&](size_t at) { return std::move(rows[at - window.offset]); });
}

}  // namespace calve
