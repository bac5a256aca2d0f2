// Writing data files, and changes to the set of a table's files.
#include "data/fanout_writer.h"
#include "driver/driver.h"
#include "table/commit/snapshot_builder.h"

namespace calve::driver {
namespace {

std::vector<DataFile> WriteRequestRows(const Request& request, const Table& table) {
  constexpr int64_t kMemory = 64 << 20;
  const TableMetadata& metadata = table.metadata();
  FanoutWriter writer({.storage = table.version().storage,
                       .table_location = table.location(),
                       .properties = metadata.properties,
                       .schema = metadata.schema(),
                       .spec = metadata.spec()},
                      table.runtime().random->Uuid(), kMemory);
  writer.Write(BatchFromJson(request["rows"], metadata.schema()));
  return writer.Close();
}

Json WriteFilesRequest(const Request& request) {
  const Table table = request.LoadTable();
  return FilesToJson(WriteRequestRows(request, table), table.metadata());
}

Json AppendRequest(const Request& request) {
  const Table table = request.LoadTable();
  const SnapshotId id = table.runtime().random->PositiveId();
  return request.Submit(table, [id, files = WriteRequestRows(request, table)](Attempt& attempt) {
    SnapshotBuilder snapshot(attempt, id);
    snapshot.Add(files);
    snapshot.Stage(Operation::kAppend);
  });
}

const Handlers kFileHandlers = {{"write_files", WriteFilesRequest}, {"append", AppendRequest}};

}  // namespace
}  // namespace calve::driver
