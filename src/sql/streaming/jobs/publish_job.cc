#include <algorithm>
#include <utility>

#include "sql/connectors/connector_table.h"
#include "sql/streaming/jobs/job.h"
#include "stream/publish/publish_changes.h"

namespace calve {
namespace {

class PublishJob final : public StreamJob {
 public:
  PublishJob(const Scope& scope, const JobRequest& request, const StreamSource& topic)
      : scope_(scope),
        feed_(request.reading.source.feed.value()),
        address_(topic.options.sources.front()),
        settings_(topic.options.kafka.settings) {
    settings_.erase("group.id");
    label = topic.label;
    stream = request.settings.name.value_or("kafka." + topic.identity);
    is_bounded = request.settings.is_batch;
    reads = {Folded(request.reading.source.table.value())};
  }

  bool Run(IngestMonitor& monitor, int share) override {
    feed_.table.Refresh();
    const PublishResult result = PublishChanges(
        feed_.table, address_, settings_,
        {.changes = {.spill = {.memory_limit = scope_.memory_limit / share / 4, .folder = scope_.spill_folder}},
         .from = feed_.after,
         .consumer = stream,
         .follow = !is_bounded,
         .stopping = [&monitor] { return monitor.stopping(); }});
    monitor.records = result.changes;
    return is_bounded && result.is_finished;
  }

 private:
  const Scope& scope_;
  TableFeed feed_;
  std::string address_;
  KafkaSettings settings_;
};

}  // namespace

std::unique_ptr<StreamJob> PlanPublishJob(Scope& scope, const JobRequest& request) {
  const std::shared_ptr<const ConnectorTable> target = FindConnectorTable(scope, request.target);
  const StreamSource& topic = target->stream;
  const StreamSource& source = request.reading.source;
  const auto fail = [&](std::string_view problem) { request.statement.FailAt(request.target_offset, problem); };
  OptionReader options = target->Options();
  const bool has_schemas = options.TakeFlag("debezium-json.schema-include").value_or(false) ||
                           options.TakeFlag("value.debezium-json.schema-include").value_or(false);
  const bool is_one_topic = topic.options.sources.size() == 1 && IsKafkaUrl(topic.options.sources.front()) &&
                            !topic.options.kafka.topic_filter;
  if (!is_one_topic || !has_schemas || !request.reading.copies_table || !request.columns.empty() ||
      source.feed.value().replays_history) {
    fail(
        "a connector table takes only SELECT * of a table with the hint 'streaming' = 'true', and must be one Kafka "
        "topic with 'debezium-json.schema-include' = 'true'. For more, use Flink with Calve's Flink connector");
  }
  if (!std::ranges::equal(topic.names, source.names, {}, FoldName, FoldName)) {
    fail(Format("its columns must be those of {}: {}", source.label, Join(source.names, ", ")));
  }
  return std::make_unique<PublishJob>(scope, request, topic);
}

}  // namespace calve
