#include "sql/procedures/call.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "sql/procedures/procedures.h"

namespace calve {
namespace {

struct Procedure {
  std::string_view name;
  void (*run)(const ProcedureCall&);
  size_t required;
  std::string_view parameters;  // In Spark's order.
};

constexpr std::array<Procedure, 15> kProcedures = {{
    {"add_files", CallAddFiles, 2, "table source_table partition_filter check_duplicate_files parallelism"},
    {"ancestors_of", CallAncestorsOf, 1, "table snapshot_id"},
    {"cherrypick_snapshot", CallCherrypickSnapshot, 2, "table snapshot_id"},
    {"compute_table_stats", CallComputeTableStats, 1, "table snapshot_id columns"},
    {"expire_snapshots", CallExpireSnapshots, 1,
     "table older_than retain_last max_concurrent_deletes stream_results snapshot_ids clean_expired_metadata"},
    {"fast_forward", CallFastForward, 3, "table branch to"},
    {"publish_changes", CallPublishChanges, 2, "table wap_id"},
    {"register_table", CallRegisterTable, 2, "table metadata_file"},
    {"remove_orphan_files", CallRemoveOrphanFiles, 1,
     "table older_than location dry_run max_concurrent_deletes file_list_view equal_schemes equal_authorities "
     "prefix_mismatch_mode prefix_listing stream_results"},
    {"rewrite_data_files", CallRewriteDataFiles, 1, "table strategy sort_order options where"},
    {"rewrite_manifests", CallRewriteManifests, 1, "table use_caching spec_id sort_by"},
    {"rewrite_position_delete_files", CallRewritePositionDeleteFiles, 1, "table options where"},
    {"rollback_to_snapshot", CallRollbackToSnapshot, 2, "table snapshot_id"},
    {"rollback_to_timestamp", CallRollbackToTimestamp, 2, "table timestamp"},
    {"set_current_snapshot", CallSetCurrentSnapshot, 1, "table snapshot_id ref"},
}};

}  // namespace

bool RunProcedure(const StatementRun& run) {
  SqlTokens tokens = TokensOf(run.statement);
  if (!tokens.TakeIf("CALL")) return false;
  const SqlToken& start = tokens.Peek();
  const std::vector<std::string> parts = TakeDottedName(tokens, "a procedure's name");
  if (parts.size() < 2 || parts.size() > 3 || ToLower(parts[parts.size() - 2]) != "system") return false;
  const std::string catalog = parts.size() == 3 ? parts[0] : "";
  if (!catalog.empty()) run.scope.CatalogNamed(catalog);

  const auto* const procedure = std::ranges::find(kProcedures, ToLower(parts.back()), &Procedure::name);
  if (procedure == kProcedures.end()) {
    std::vector<std::string> names;
    names.reserve(kProcedures.size());
    for (const Procedure& known : kProcedures) names.emplace_back(known.name);
    tokens.FailAt(start, Format("there is no procedure {}. There are {}", Quote(parts.back()), Join(names, ", ")));
  }
  if (run.scope.transaction.is_open() && procedure->run != CallAncestorsOf) {
    tokens.FailAt(start, "a procedure commits by itself, so it cannot run in a transaction. Run COMMIT first");
  }
  procedure->run(ProcedureCall(run, catalog, tokens, Split(procedure->parameters, ' '), procedure->required));
  return true;
}

}  // namespace calve
