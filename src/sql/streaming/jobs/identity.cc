#include "sql/streaming/jobs/identity.h"

#include <crc32c/crc32c.h>

#include "base/error.h"
#include "sql/text/syntax.h"
#include "stream/progress/progress.h"
#include "stream/query/stream_query.h"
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

}  // namespace

std::string FingerprintOf(const JobRequest& request, const Sink& sink, const std::string& time_zone) {
  const StreamSource& source = request.reading.source;
  std::string text = Format("{}\n{}\n{}", source.identity, time_zone, WordsOf(request.query.text));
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

void CheckResumption(const JobRequest& request, const Table& table, const std::string& stream,
                     const std::string& fingerprint, bool is_aggregate) {
  const StreamSettings& settings = request.settings;
  if (ReadProgress(table.metadata()).contains(stream)) {
    const std::string known = GetString(table.metadata().properties, std::string(kQueryPropertyPrefix) + stream);
    if (known == fingerprint || settings.accepts_changed_query) return;
    request.statement.FailAt(
        request.target_offset,
        Format("the stream {} of {} has been run with another query{}. To go on from its position with this one, SET "
               "'pipeline.accept-changed-query' = 'true'. To start a new job, give it another 'pipeline.name'",
               Quote(stream), table.Label(), is_aggregate ? ", whose results this one would add to" : ""));
  }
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
