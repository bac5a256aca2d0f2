#include <limits>

#include "base/error.h"
#include "stream/ingest.h"
#include "stream/reading.h"
#include "stream/table_source/table_source.h"

namespace calve {
namespace {

void CheckCatalogCanHold(Catalog& catalog, const TableName& name) {
  try {
    catalog.SiteFor(name);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;  // A real run would create the namespace.
  }
}

}  // namespace

IngestPreview PreviewIngest(const std::shared_ptr<Catalog>& catalog, const std::shared_ptr<Storage>& source_storage,
                            IngestOptions options, const Runtime& runtime, int64_t rows) {
  options.follow = false;
  options.kafka.writes_to_group = false;
  const Table table =
      options.create ? Table::Peek(catalog, options.table, runtime) : Table::Load(catalog, options.table, runtime);
  if (!table.exists()) CheckCatalogCanHold(*catalog, options.table);
  IngestMonitor monitor;
  options = InheritFromSourceTables(std::move(options), table);
  Reading reading(table, OpenSourcesFor(source_storage, options, table), options, monitor);
  IngestPreview preview;
  RoundPlan plan{
      .records = options.checkpoint_rows.value_or(std::numeric_limits<int64_t>::max()),
      .deadline = runtime.clock->Monotonic() + options.checkpoint_interval,
      .stopping = [] { return false; },
      .write = [](const auto& /*target*/, const Batch& /*batch*/) {},
  };
  if (options.on_error == OnError::kDeadLetter) {
    plan.reject = [&](const Letter& letter) {
      if (!preview.first_bad_record)
        preview.first_bad_record =
            Format("{}, {} {}: {}", letter.source, letter.format->framing == Framing::kMessages ? "offset" : "line",
                   letter.line, letter.reason);
    };
  }
  const Round survey = reading.Run(plan);
  if (survey.error && !survey.error_is_bad_record) throw Error(*survey.error);
  if (survey.error) preview.first_bad_record = survey.error->what();
  if (survey.records > survey.bad_records && !reading.destination().Target())
    throw Error(reading.destination().WhyNoTarget());
  preview.records_read = survey.records;
  preview.schema = *reading.destination().inference().layout()->schema;

  // The first rows again, under the final types. A round of one record each keeps them in order.
  reading.Rewind(table);
  plan.records = 1;
  plan.deadline.reset();
  plan.write = [&](const auto& /*target*/, const Batch& batch) { preview.rows.push_back(batch); };
  for (int64_t left = survey.records; left > 0 && std::ssize(preview.rows) < rows; --left) reading.Run(plan);
  return preview;
}

}  // namespace calve
