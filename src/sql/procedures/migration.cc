// The procedures that take in files and tables from elsewhere.
#include <algorithm>
#include <utility>

#include "base/error.h"
#include "sql/procedures/procedures.h"
#include "table/change/register_files.h"

namespace calve {
namespace {

// The path in "`parquet`.`/data/events`".
std::string SourcePath(const ProcedureCall& call) {
  const auto refuse = [&] {
    call.Refuse("source_table", "expected a format and a path, as in '`parquet`.`/data/events`'");
  };
  SqlTokens tokens(call.String("source_table"), [&](size_t /*offset*/, std::string_view /*problem*/) { refuse(); });
  const std::vector<std::string> parts = TakeDottedName(tokens, "a format");
  tokens.ExpectEnd();
  if (parts.size() != 2 || ParseFileFormat(ToLower(parts[0])).value_or(FileFormat::kPuffin) == FileFormat::kPuffin)
    refuse();
  return parts[1];
}

// As in Hive, a name that begins with a dot or an underscore is not data, unless it is a partition's.
void ListDataFiles(Storage& storage, const std::string& folder, int depth, std::vector<std::string>& files) {
  constexpr int kDeepest = 100;
  if (depth > kDeepest) Fail(ErrorKind::kInvalid, "{} lies more than {} folders deep", folder, kDeepest);
  for (FileInfo& file : storage.List(folder)) {
    const std::string_view name = FileNameOf(file.location);
    if (name.starts_with('.') || (name.starts_with('_') && !name.contains('='))) continue;
    if (file.is_folder) {
      ListDataFiles(storage, file.location, depth + 1, files);
    } else {
      files.push_back(std::move(file.location));
    }
  }
}

Value SummaryCount(const Snapshot* snapshot, std::string_view key) {
  const std::optional<int64_t> count =
      snapshot != nullptr ? ParseInteger(GetString(snapshot->summary, key)) : std::nullopt;
  return count ? Value(*count) : Value();
}

}  // namespace

void CallAddFiles(const ProcedureCall& call) {
  Table table = call.LoadTable();
  call.Integer("parallelism", 1);
  if (call.Boolean("check_duplicate_files") == false) {
    call.Refuse("check_duplicate_files", "it must be true: a file that is listed twice would double its rows");
  }
  const std::string path = SourcePath(call);
  std::vector<std::string> files;
  if (const std::optional<FileInfo> one = table.storage().Stat(path); one && !one->is_folder) {
    files.push_back(path);
  } else {
    ListDataFiles(table.storage(), path, 0, files);
  }
  for (const auto& [column, value] : call.Map("partition_filter")) {
    const std::string folder = Format("/{}={}/", column, value);
    std::erase_if(files, [&](const std::string& file) { return !file.contains(folder); });
  }
  if (files.empty()) {
    call.Refuse("source_table", Format("{} has no files{}", Quote(path),
                                       call.Has("partition_filter") ? " in the partitions asked for" : ""));
  }
  const Change registration = RegisterFiles(table, files);
  Value partitions;
  Commit(table, [&](Attempt& attempt) {
    registration(attempt);
    partitions = SummaryCount(attempt.metadata().Head(), "changed-partition-count");
  });
  call.Return("added_files_count BIGINT, changed_partition_count BIGINT", {{int64_t{std::ssize(files)}, partitions}});
}

void CallRegisterTable(const ProcedureCall& call) {
  const FullName name = call.TableNamed();
  call.scope().CatalogNamed(name.catalog).catalog->RegisterTable(name.table, call.String("metadata_file"));
  const Table table = call.LoadTable();
  const Snapshot* head = table.metadata().Head();
  call.Return(
      "current_snapshot_id BIGINT, total_records_count BIGINT, total_data_files_count BIGINT",
      {{HeadValue(table.metadata()), SummaryCount(head, "total-records"), SummaryCount(head, "total-data-files")}});
}

}  // namespace calve
