// Writing data files, and changes to the set of a table's files.
#include "driver/driver.h"
#include "table/change/file_changes.h"
#include "table/change/register_files.h"
#include "table/commit/snapshot_builder.h"
#include "table/write/data_files.h"

namespace calve::driver {
namespace {

std::vector<DataFile> WriteRequestRows(const Request& request, const Table& table) {
  const Schema& schema = table.metadata().schema();
  return WriteDataFiles(table, schema, std::array{BatchFromJson(request["rows"], schema)});
}

Json WriteFilesRequest(const Request& request) {
  const Table table = request.LoadTable();
  return FilesToJson(WriteRequestRows(request, table), table.metadata());
}

// The files under "added", and new ones with the "rows".
std::vector<DataFile> AddedFiles(const Request& request, const Table& table) {
  std::vector<DataFile> files = FilesFromJson(request.Get<Json>("added"), table.metadata());
  if (request.Has("rows")) files.append_range(WriteRequestRows(request, table));
  return files;
}

std::vector<DataFile> RemovedFiles(const Request& request, const Table& table) {
  return FilesFromJson(request.Get<Json>("removed"), table.metadata());
}

// The branch as it is now.
ReadBasis ReadBasisOf(const Request& request, const Table& table) {
  const Snapshot* head = HeadToWrite(table.metadata(), SnapshotTargetOf(request).branch);
  return {.snapshot = head != nullptr ? std::optional(head->id) : std::nullopt,
          .filter = WhereOf(request, table),
          .isolation =
              request.Get<std::string>("isolation") == "snapshot" ? Isolation::kSnapshot : Isolation::kSerializable};
}

std::optional<ReadBasis> BasisUnlessBlind(const Request& request, const Table& table) {
  return request.Get("blind", false) ? std::nullopt : std::optional(ReadBasisOf(request, table));
}

Change PlanAppend(const Request& request, const Table& table) {
  return AppendFiles(AddedFiles(request, table), SnapshotTargetOf(request));
}

Change PlanOverwrite(const Request& request, const Table& table) {
  return OverwriteByFilter(WhereOf(request, table), AddedFiles(request, table), BasisUnlessBlind(request, table),
                           SnapshotTargetOf(request));
}

Change PlanOverwriteFiles(const Request& request, const Table& table) {
  return OverwriteFiles(RemovedFiles(request, table), AddedFiles(request, table), ReadBasisOf(request, table),
                        SnapshotTargetOf(request));
}

Change PlanReplacePartitions(const Request& request, const Table& table) {
  return ReplacePartitions(AddedFiles(request, table), BasisUnlessBlind(request, table), SnapshotTargetOf(request));
}

Change PlanRowDelta(const Request& request, const Table& table) {
  return ApplyRowDelta({.added = AddedFiles(request, table),
                        .removed = RemovedFiles(request, table),
                        .referenced_data_files = request.Get<std::vector<std::string>>("referenced"),
                        .rewrites_rows = request.Get("rewrites_rows", false)},
                       BasisUnlessBlind(request, table), SnapshotTargetOf(request));
}

Change PlanRewrite(const Request& request, const Table& table) {
  return RewriteFiles(RemovedFiles(request, table), AddedFiles(request, table),
                      ReadBasisOf(request, table).snapshot.value_or(0), SnapshotTargetOf(request));
}

Change PlanRegistration(const Request& request, const Table& table) {
  return RegisterFiles(table, request["files"], SnapshotTargetOf(request));
}

const Handlers kFileHandlers = {{"register_files", Submitting(PlanRegistration)},
                                {"write_files", WriteFilesRequest},
                                {"append", Submitting(PlanAppend)},
                                {"overwrite", Submitting(PlanOverwrite)},
                                {"overwrite_files", Submitting(PlanOverwriteFiles)},
                                {"replace_partitions", Submitting(PlanReplacePartitions)},
                                {"row_delta", Submitting(PlanRowDelta)},
                                {"rewrite", Submitting(PlanRewrite)}};

}  // namespace

SnapshotTarget SnapshotTargetOf(const Request& request) {
  return {.branch = request.Get("branch", std::string(kMainBranch)),
          .summary = request.Get<Properties>("summary"),
          .stage_only = request.Get("stage_only", false)};
}

Expression WhereOf(const Request& request, const Table& table) {
  return request.Has("where") ? ParsePredicate(request.Text("where"), table.metadata().schema()) : Expression();
}

}  // namespace calve::driver
