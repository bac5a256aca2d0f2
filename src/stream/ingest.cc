#include "stream/ingest.h"

#include "base/log.h"
#include "stream/dead_letters/publish.h"
#include "stream/dead_letters/retry_source.h"
#include "stream/ingest_run.h"
#include "stream/reading.h"
#include "stream/table_source/table_positions.h"
#include "stream/table_source/table_source.h"

namespace calve {
namespace {

std::string DescribeStart(const PositionBook& positions, const TopicPoint& start) {
  const FilePositions& files = positions.all();
  const TopicPositions& topics = positions.topics();
  if (topics.size() > 1) return Format("resumes in {}", Plural(std::ssize(topics), "topic"));
  if (!topics.empty())
    return Format("resumes at {} in topic {}", OffsetsText(topics.begin()->second), topics.begin()->first);
  if (start.kind != TopicPoint::Kind::kEarliest) return "starts where --start says";
  if (files.empty()) return "starts at the beginning";
  if (files.size() > 1) return Format("resumes after {} already read", Plural(std::ssize(files), "file"));
  if (IsTableSource(files.begin()->first)) return "resumes " + DescribeTablePosition(files.begin()->second);
  return Format("resumes after line {} of {}", FormatCount(files.begin()->second.lines), files.begin()->first);
}

}  // namespace

bool Ingest(const std::shared_ptr<Catalog>& catalog, const std::shared_ptr<Storage>& source_storage,
            const IngestOptions& options, const Runtime& runtime, IngestMonitor& monitor) {
  if (options.stream.empty() || !IsUtf8(options.stream)) Fail(ErrorKind::kUsage, "--stream needs a name");
  if (options.overwrite && options.follow)
    Fail(ErrorKind::kUsage, "--mode overwrite commits at the end, which --follow never reaches");
  const Table table = options.create ? Table::LoadOrPlan(catalog, options.table, runtime)
                                     : Table::Load(catalog, options.table, runtime);
  const IngestOptions completed = InheritFromSourceTables(options, table);
  const auto announce = [&](const PositionBook& positions) {
    Log(LogLevel::kNotice, Format("Catalog:  {}", catalog->Describe()));
    Log(LogLevel::kNotice,
        Format("Table:    {} at {}{}", table.Label(), table.location(), table.exists() ? "" : " (new)"));
    Log(LogLevel::kNotice, Format("Stream:   {} {}", options.stream, DescribeStart(positions, options.kafka.start)));
  };
  return RunIngest(table, OpenSourcesFor(source_storage, completed, table), completed, monitor, announce);
}

bool RetryDeadLetters(const std::shared_ptr<Catalog>& catalog, IngestOptions options, const Runtime& runtime,
                      IngestMonitor& monitor) {
  options.stream = kRetryStream;
  options.on_error = OnError::kDeadLetter;
  Table table = Table::Load(catalog, options.table, runtime);
  CompleteRetryOptions(table, options);
  PublishLetters(table, std::nullopt);
  const bool finished = RunIngest(table, OpenRetrySource(table, options.format), options, monitor);
  table.Refresh();
  DeleteRetriedLetters(table);
  return finished;
}

}  // namespace calve
