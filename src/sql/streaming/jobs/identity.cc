#include "sql/streaming/jobs/identity.h"

#include <crc32c/crc32c.h>

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "sql/text/syntax.h"
#include "stream/files/file_listing.h"
#include "stream/progress/ledger.h"
#include "stream/query/stream_query.h"
#include "stream/table_source/table_positions.h"
#include "table/scan.h"

namespace calve {
namespace {

// Without comments, spacing or case. The engine's own form of a query may change with its version.
std::string WordsOf(const std::string& sql) {
  const Statement statement{.text = sql};
  const SqlTokens tokens = TokensOf(statement);
  std::string words;
  for (const SqlToken& token : tokens.all()) {
    words += token.kind == SqlToken::Kind::kString ? SqlString(token.text) : ToLower(token.text);
    words += '\n';
  }
  return words;
}

// What one of the table's streams has read of the source. Empty if nothing.
std::string FindOverlap(const Scope& scope, const StreamSource& source, const Table& table,
                        const StreamProgress& stream) {
  const IngestOptions& options = source.options;
  if (!source.feed && IsKafkaUrl(options.sources.front())) {
    for (const std::string& topic : stream.topics | std::views::keys) {
      const auto names_it = [&](const std::string& url) { return ParseKafkaUrl(url).topic == topic; };
      if (options.kafka.topic_filter ? options.kafka.topic_filter(topic)
                                     : std::ranges::any_of(options.sources, names_it)) {
        return "topic " + topic;
      }
    }
    return "";
  }
  const FilePositions read = Ledger().All(table.storage(), stream);
  if (read.empty()) return "";
  if (source.feed) return FindPositionIn(source.feed->table, read) != nullptr ? source.label : "";
  const auto storage = OpenStorage({.properties = source.storage}, scope.runtime);
  for (const ListedFile& file : ListFiles(*storage, {.names = options.sources, .follow = true})) {
    if (read.contains(file.location)) return file.location;
  }
  return "";
}

// A name that follows from the source changes with a new topic in the list, or another spelling of the path.
void CheckNewStream(const Scope& scope, const JobRequest& request, const Table& table, const Progress& progress) {
  const StreamSource& source = request.reading.source;
  if (request.settings.name || request.shares_target || source.is_static || source.starts_late) return;
  for (const auto& [name, stream] : progress) {
    const std::string overlap = FindOverlap(scope, source, table, stream);
    if (overlap.empty()) continue;
    request.statement.FailAt(
        request.target_offset,
        Format("the stream {} of {} has read {}, and this job would read it again. To go on from there, SET "
               "'pipeline.name' = {} and 'pipeline.accept-changed-query' = 'true'. To read it again, give the job "
               "another name",
               Quote(name), table.Label(), overlap, SqlString(name)));
  }
}

}  // namespace

std::string FingerprintOf(const JobRequest& request, const Sink& sink, const std::vector<std::string>& session) {
  const StreamSource& source = request.reading.source;
  std::string text = Format("{}\n{}\n{}", source.identity, Join(session, "\n"), WordsOf(request.query.text));
  for (const std::string& definition : request.reading.definitions) text += WordsOf(definition);
  for (const size_t column : sink.columns) text += Format("{}\n", sink.schema.fields[column].id);
  return Format("1:{:08x}", crc32c::Crc32c(text));
}

std::string StreamNameOf(const JobRequest& request, const std::string& fingerprint) {
  const StreamSource& source = request.reading.source;
  std::string name = request.settings.name.value_or("sql-" + source.identity);
  if (source.is_static && !request.settings.name) {
    // As in plain SQL, another query of the same files reads them again.
    name = "sql-" + fingerprint.substr(fingerprint.find(':') + 1);
  }
  return request.earlier_alike > 0 ? Format("{}-{}", name, request.earlier_alike + 1) : name;
}

void CheckResumption(const Scope& scope, const JobRequest& request, const Table& table, const std::string& stream,
                     const std::string& fingerprint, bool is_aggregate) {
  const StreamSettings& settings = request.settings;
  if (is_aggregate && request.shares_target && !settings.adds_to_existing_rows) {
    request.statement.FailAt(request.target_offset,
                             Format("this aggregate would add to the rows that another INSERT of the set writes to {}. "
                                    "If it is meant to, SET 'pipeline.add-to-existing-rows' = 'true'",
                                    table.Label()));
  }
  const Progress progress = ReadProgress(table.metadata());
  if (progress.contains(stream)) {
    const std::string known = GetString(table.metadata().properties, std::string(kQueryPropertyPrefix) + stream);
    if (known == fingerprint || settings.accepts_changed_query) return;
    request.statement.FailAt(
        request.target_offset,
        Format("the stream {} of {} has been run with another query{}. To go on from its position with this one, SET "
               "'pipeline.accept-changed-query' = 'true'. To start a new job, give it another 'pipeline.name'",
               Quote(stream), table.Label(), is_aggregate ? ", whose results this one would add to" : ""));
  }
  CheckNewStream(scope, request, table, progress);
  if (!is_aggregate || settings.adds_to_existing_rows || request.reading.source.starts_late) return;
  if (Scan(table, {.limit = 1}).Count() == 0) return;
  request.statement.FailAt(
      request.target_offset,
      Format(
          "{} has rows, and the new stream {} would add all of {} to them. TRUNCATE the table to build it afresh, or "
          "SET 'pipeline.add-to-existing-rows' = 'true'",
          table.Label(), Quote(stream), request.reading.source.label));
}

}  // namespace calve
