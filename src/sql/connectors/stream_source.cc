#include "sql/connectors/stream_source.h"

#include "sql/text/syntax.h"
#include "stream/query/history_source.h"
#include "stream/reading.h"
#include "stream/registry/framed_payloads.h"

namespace calve {

std::string StreamSource::SelectList() const {
  std::vector<std::string> items;
  items.reserve(names.size());
  for (size_t at = 0; at < names.size(); ++at) items.push_back(Format("{} AS {}", formulas[at], EngineName(names[at])));
  return Join(items, ", ");
}

void AddPayloadDecoder(const StreamSource& source, const Runtime& runtime, IngestMonitor& monitor,
                       IngestOptions& options) {
  if (source.registry.base_url.empty()) return;
  const RetryPolicy retry = RegistryRetryPolicy(options.follow, [&monitor] { return monitor.stopping(); });
  options.format.payloads = MakeFramedPayloads({.http = source.registry, .retry = retry}, runtime);
}

std::unique_ptr<Source> OpenStreamSource(const Scope& scope, const StreamSource& source, const IngestOptions& options,
                                         const Table& destination) {
  if (source.feed) return OpenTableFeed(*source.feed, destination, options);
  std::unique_ptr<Source> records =
      OpenSourcesFor(OpenStorage({.properties = source.storage}, scope.runtime), options, destination);
  if (!source.table) return records;

  TableFeed history{
      .table = Table::Load(scope.CatalogNamed(source.table->catalog).catalog, source.table->table, scope.runtime)};
  for (const Field& field : source.input.fields) {
    if (field.name != kRemovalColumn) history.columns.push_back(field.name);
  }
  std::vector<std::string> topics;
  topics.reserve(options.sources.size());
  for (const std::string& url : options.sources) topics.push_back(ParseKafkaUrl(url).topic);
  return OpenHistorySource(std::move(history), source.history_stream, std::move(topics), std::move(records),
                           destination, options);
}

}  // namespace calve
