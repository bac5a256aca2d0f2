#include "sql/connectors/connector_rows.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "sql/connectors/batch_query.h"
#include "sql/connectors/connector_table.h"
#include "stream/query/record_rows.h"
#include "stream/query/stream_query.h"

namespace calve {
namespace {

IngestOptions OptionsForSelect(const Scope& scope, const StreamSource& source, IngestMonitor& monitor) {
  IngestOptions options = source.options;
  options.memory_limit = scope.memory_limit;
  options.spill_folder = scope.spill_folder;
  options.query = std::make_shared<StreamQuery>(StreamQuery{.input = source.input});
  if (options.format.images) options.format.images->needs_old_rows = source.key.empty();
  if (GetString(scope.settings, "table.exec.on-error") == "dead-letter") options.on_error = OnError::kDeadLetter;
  AddPayloadDecoder(source, scope.runtime, monitor, options);
  return options;
}

// Of each key, the last change counts. With no key, each removal takes away one row that is like it.
std::string SelectOfSource(const StreamSource& source) {
  if (source.changelog == Changelog::kNever) return Format("SELECT {} FROM {}", source.SelectList(), kStreamInput);
  std::vector<std::string> identity;
  for (const Field& field : source.input.fields) {
    const bool is_of_row = field.name != kRemovalColumn && !std::ranges::contains(source.unsteady, field.name);
    if (source.key.empty() ? is_of_row : std::ranges::contains(source.key, field.name)) {
      identity.push_back(EngineName(field.name));
    }
  }
  const std::string stays =
      source.key.empty()
          ? Format(
                "row_number() OVER (PARTITION BY {0} ORDER BY _calve_sign DESC, _calve_row DESC) <= "
                "sum(_calve_sign) OVER (PARTITION BY {0})",
                Join(identity, ", "))
          : Format("_calve_sign > 0 AND _calve_row = max(_calve_row) OVER (PARTITION BY {})", Join(identity, ", "));
  return Format(
      "SELECT {} FROM (SELECT * FROM (SELECT *, row_number() OVER () AS _calve_row, if({}, -1, 1) AS _calve_sign FROM "
      "{}) QUALIFY {})",
      source.SelectList(), kRemovalColumn, kStreamInput, stays);
}

class ConnectorScan {
 public:
  ConnectorScan(Scope& scope, std::shared_ptr<const ConnectorTable> table)
      : table_(std::move(table)),
        records_(
            OptionsForSelect(scope, table_->stream, monitor_),
            [&](const IngestOptions& options, const Table& nowhere) {
              return OpenStreamSource(scope, table_->stream, options, nowhere);
            },
            scope.runtime, [&scope] { return scope.interrupted.load(); }),
        query_(scope) {
    query_.Declare(kStreamInput, table_->stream.input);
  }

  Batch Next() {
    while (ready_.empty()) {
      std::vector<Batch> records;
      while (Batch batch = records_.Next()) {
        records.push_back(std::move(batch));
        if (table_->stream.changelog == Changelog::kNever) break;
      }
      if (records.empty()) return nullptr;
      query_.Put(kStreamInput, std::move(records));
      ready_.append_range(query_.Run(SelectOfSource(table_->stream), table_->schema));
    }
    Batch rows = std::move(ready_.front());
    ready_.pop_front();
    return rows;
  }

 private:
  std::shared_ptr<const ConnectorTable> table_;
  IngestMonitor monitor_;
  RecordRows records_;
  BatchQuery query_;
  std::deque<Batch> ready_;
};

}  // namespace

RowSource ConnectorRows(Scope& scope, const std::shared_ptr<const ConnectorTable>& table) {
  const auto open = [&scope, table]() -> std::move_only_function<Batch()> {
    return [scan = std::make_unique<ConnectorScan>(scope, table)] { return scan->Next(); };
  };
  return {.schema = table->schema, .open = open};
}

}  // namespace calve
