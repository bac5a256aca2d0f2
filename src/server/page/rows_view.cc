// The first rows of a scan. Cells are text, spelled as `calve scan` spells them, so JavaScript rounds no number.

#include <arrow/record_batch.h>

#include <vector>

#include "data/output/column_text.h"
#include "server/page/views.h"
#include "table/scan.h"

namespace calve {
namespace {

constexpr size_t kMaxCellBytes = 1000;
constexpr size_t kMaxPreviewBytes = size_t{2} << 20;  // No row is begun past this.

ResultRow PreviewRow(const std::vector<ColumnText>& columns, int64_t row, size_t& bytes) {
  ResultRow cells = ResultRow::array();
  for (const ColumnText& column : columns) {
    bytes += 4;
    if (column.IsNull(row)) {
      cells.push_back(nullptr);
      continue;
    }
    std::string text;
    column.AppendText(row, text);
    text = Shortened(std::move(text), kMaxCellBytes);
    bytes += text.size();
    cells.push_back(std::move(text));
  }
  return cells;
}

}  // namespace

ResultRow RowsView(const ViewRequest& request) {
  const size_t limit = request.Window().limit;
  // One more than is shown tells whether there are more.
  const Scan scan(request.table,
                  {.limit = static_cast<int64_t>(limit) + 1, .where = request.Text("where"), .at = request.Choice()});
  const std::vector<Field>& fields = scan.schema().fields;
  ResultRow rows = ResultRow::array();
  size_t bytes = 0;
  bool more = false;
  scan.Read([&](const Batch& batch) {
    std::vector<ColumnText> columns;
    columns.reserve(fields.size());
    for (int at = 0; at < batch->num_columns(); ++at) columns.emplace_back(fields[at].type, batch->column(at));
    for (int64_t row = 0; row < batch->num_rows() && !more; ++row) {
      more = rows.size() == limit || bytes > kMaxPreviewBytes;
      if (!more) rows.push_back(PreviewRow(columns, row, bytes));
    }
  });
  ResultRow heading = ResultRow::array();
  for (const Field& field : fields) heading.push_back({{"name", field.name}, {"type", ToString(field.type.id)}});
  return {{"columns", std::move(heading)}, {"rows", std::move(rows)}, {"more", more}};
}

}  // namespace calve
