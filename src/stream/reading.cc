#include "stream/reading.h"

#include <algorithm>

#include "stream/commit/checkpoint_commit.h"
#include "stream/table_source/table_source.h"

namespace calve {
namespace {

std::vector<std::string> ColumnNames(const std::vector<Field>& fields) {
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const Field& field : fields) names.push_back(field.name);
  return names;
}

}  // namespace

SourceOptions SourceOptionsFor(const IngestOptions& options, const Table& table) {
  FormatOptions format = options.format;
  if (!options.schema.empty()) format.positional_names.push_back(ColumnNames(ParseColumnList(options.schema).fields));
  if (table.exists() && !options.query)
    format.positional_names.push_back(ColumnNames(table.metadata().schema().fields));
  const int64_t share = options.memory_limit / table.runtime().executor->concurrency() / 64;
  KafkaOptions kafka = options.kafka;
  if (kafka.group.empty()) kafka.group = Format("calve.{}.{}", ToString(options.table), options.stream);
  return {
      .names = options.sources,
      .format = std::move(format),
      .follow = options.follow,
      .reload_rewritten = options.reload_rewritten,
      .chunk_bytes = static_cast<size_t>(options.chunk_bytes.value_or(std::clamp<int64_t>(share, 64 << 10, 1 << 20))),
      .spill_folder = options.spill_folder,
      .memory_limit = options.memory_limit,
      .kafka = std::move(kafka),
      .table_location = table.location(),
      .reset_command = ResetCommand(table, options.stream)};
}

std::unique_ptr<Source> OpenSourcesFor(std::shared_ptr<Storage> storage, const IngestOptions& options,
                                       const Table& table) {
  SourceOptions sources = SourceOptionsFor(options, table);
  sources.open_table = [&](const std::string& name) { return OpenTableSource(name, table, options); };
  return OpenSource(std::move(storage), sources, table.runtime());
}

Reading::Reading(const Table& table, std::unique_ptr<Source> source, const IngestOptions& options,
                 IngestMonitor& monitor)
    : source_(std::move(source)), options_(options), monitor_(monitor) {
  source_->ReportTo(monitor_);
  Restart(table);
}

void Reading::Rewind(const Table& table) {
  source_->Rewind();
  destination_->inference().ForgetRows();
  const StreamProgress progress = options_.overwrite ? StreamProgress() : TrustedProgress(table, options_.stream);
  positions_ = PositionBook(Ledger().All(table.storage(), progress), progress.topics);
  pipeline_ =
      std::make_unique<Pipeline>(*source_, positions_, *destination_, table.runtime(), options_.memory_limit, monitor_);
}

void Reading::Restart(const Table& table) {
  pipeline_.reset();
  destination_ = std::make_unique<Destination>(table, options_);
  Rewind(table);
}

}  // namespace calve
