// The procedures that delete files.
#include "base/error.h"
#include "base/log.h"
#include "maintenance/expiry/expiry.h"
#include "maintenance/orphans/orphans.h"
#include "sql/procedures/procedures.h"

namespace calve {
namespace {

// These only tune how Spark spreads the work.
void CheckTuning(const ProcedureCall& call) {
  call.Integer("max_concurrent_deletes", 1);
  call.Boolean("stream_results");
  call.Boolean("prefix_listing");
}

}  // namespace

void CallExpireSnapshots(const ProcedureCall& call) {
  Table table = call.LoadTable();
  CheckTuning(call);
  if (call.Boolean("clean_expired_metadata").value_or(false)) {
    call.Refuse("clean_expired_metadata", "this is not supported: old schemas and partition specs are kept");
  }
  ExpiryOptions options{.older_than_ms = call.TimeMillis("older_than"),
                        .retain_last = call.Integer("retain_last", 1),
                        .pace = call.Limits().pace};
  for (const std::string& text : call.List("snapshot_ids")) {
    const std::optional<int64_t> id = ParseInteger(text);
    if (!id) call.Refuse("snapshot_ids", Format("{} is no snapshot id", Quote(text)));
    options.snapshot_ids.push_back(*id);
  }
  // As in Spark, files go at once, unless the table itself asks for a grace.
  if (!table.metadata().properties.contains("calve.history.file-grace-ms")) options.file_grace = Milliseconds(0);

  const ExpiryResult result = Expirer().Run(table, options);
  if (!result.skipped.empty()) {
    if (result.expired.empty())
      Fail(ErrorKind::kUsage, "cannot expire snapshots of {}: {}", table.Label(), result.skipped);
    Log(LogLevel::kNotice, Format("some snapshots of {} stay: {}", table.Label(), result.skipped));
  }
  if (result.waiting_files > 0) {
    Log(LogLevel::kNotice, Format("{} will be deleted by a later expiry, once calve.history.file-grace-ms has passed",
                                  Plural(result.waiting_files, "file")));
  }
  const FileCounts& files = result.released;
  call.Return(
      "deleted_data_files_count BIGINT, deleted_position_delete_files_count BIGINT, "
      "deleted_equality_delete_files_count BIGINT, deleted_manifest_files_count BIGINT, "
      "deleted_manifest_lists_count BIGINT, deleted_statistics_files_count BIGINT",
      {{files.data_files, files.position_delete_files, files.equality_delete_files, files.manifests,
        files.manifest_lists, files.statistics_files}});
}

void CallRemoveOrphanFiles(const ProcedureCall& call) {
  Table table = call.LoadTable();
  CheckTuning(call);
  for (const char* name : {"file_list_view", "equal_schemes", "equal_authorities", "prefix_mismatch_mode"}) {
    if (call.Has(name)) call.Refuse(name, "this is not supported");
  }
  OrphanOptions options{.location = call.String("location"),
                        .dry_run = call.Boolean("dry_run").value_or(false),
                        .pace = call.Limits().pace};
  if (const std::optional<int64_t> time_ms = call.TimeMillis("older_than")) {
    options.min_age = Milliseconds(table.runtime().clock->WallMillis() - *time_ms);
    if (*options.min_age < kShortestSafeOrphanAge) {
      call.Refuse("older_than",
                  "it must be at least 24 hours ago, or the files of a commit that is on its way could be deleted. If "
                  "nothing is writing to the table, `calve maintain --force` takes a shorter age");
    }
  }
  const OrphanResult result = RemoveOrphans(table, options);
  if (!result.skipped.empty())
    Fail(ErrorKind::kUsage, "cannot remove orphans of {}: {}", table.Label(), result.skipped);
  std::vector<std::vector<Value>> rows;
  rows.reserve(result.orphans.size());
  for (const FileInfo& file : result.orphans) rows.push_back({file.location});
  call.Return("orphan_file_location STRING", rows);
}

}  // namespace calve
