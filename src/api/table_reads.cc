#include "api/state.h"
#include "table/changelog/change_scan.h"
#include "table/inspect/metadata_scan.h"

namespace calve::api {
namespace {

// `open` makes a Scan or a MetadataScan. Each read makes its own, with its own way of being stopped.
Rows RowsOfScan(const CatalogState& catalog, const ScanOptions& given, const auto& open) {
  if (given.limit.value_or(0) < 0) Fail(ErrorKind::kUsage, "a limit cannot be negative");
  const calve::ScanOptions options{
      .columns = given.columns,
      .limit = given.limit,
      .where = given.where,
      .at = {.snapshot_id = given.snapshot_id, .ref = given.ref, .as_of_ms = given.as_of_ms}};
  const auto paced = [=](const Interrupts::Pace& pace) {
    calve::ScanOptions own = options;
    own.pace = pace;
    return open(own);
  };
  return Rows(std::make_shared<RowsState>(RowsState{
      .schema = open(options).schema(),
      .read = [=](const RowsState::Consume& consume, const Interrupts::Pace& pace) { paced(pace).Read(consume); },
      .count = [=](const Interrupts::Pace& pace) { return paced(pace).Count(); },
      .check_interrupt = catalog.check_interrupt}));
}

}  // namespace

std::string Table::Name() const { return state_->label(); }

std::string Table::Location() const { return state_->Current().location(); }

std::optional<int64_t> Table::SnapshotId() const {
  const calve::Table table = state_->Current();
  const Snapshot* head = table.metadata().Head();
  return head != nullptr ? std::optional<int64_t>(head->id) : std::nullopt;
}

Properties Table::GetProperties() const {
  const calve::Properties shown = Redacted(state_->Current().metadata().properties);
  return {shown.begin(), shown.end()};
}

Rows Table::Scan(const ScanOptions& options) const {
  return RowsOfScan(state_->catalog(), options,
                    [table = state_->Current()](const calve::ScanOptions& own) { return calve::Scan(table, own); });
}

Rows Table::Inspect(const std::string& metadata_table, const ScanOptions& options) const {
  return RowsOfScan(state_->catalog(), options, [=, table = state_->Current()](const calve::ScanOptions& own) {
    return MetadataScan(table, metadata_table, own);
  });
}

Rows Table::Changes(std::optional<int64_t> from, std::optional<int64_t> to) const {
  const calve::Table table = state_->Current();
  const ChangeOptions options{.to = to, .spill = {.memory_limit = state_->catalog().memory_limit / 4}};
  const std::shared_ptr<const Schema> schema = ChangeScan(table, {.from = from}, options).schema();
  const auto read = [=](const RowsState::Consume& consume, const Interrupts::Pace& pace) {
    ChangeScan scan(table, {.from = from}, options);
    for (; const std::optional<ChangeBatch> batch = scan.Next(); pace()) {
      if (batch->size() == 0) continue;
      if (!batch->schema->SameColumns(*schema)) {
        Fail(ErrorKind::kUsage, "a column of {} was retyped after snapshot {}. Read the changes before and after apart",
             table.Label(), batch->snapshot_id());
      }
      consume(batch->Labelled());
    }
  };
  return Rows(std::make_shared<RowsState>(RowsState{
      .schema = ChangelogSchema(*schema), .read = read, .check_interrupt = state_->catalog().check_interrupt}));
}

}  // namespace calve::api
