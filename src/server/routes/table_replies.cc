#include "server/routes/table_replies.h"

#include <xxhash.h>

#include <utility>

namespace calve {

std::string EntityTag(const TableVersion& table) {
  // A Hadoop catalog uses a location again when a table is dropped and made anew.
  const std::string identity =
      Format("{} {} {}", table.metadata_location, table.metadata->uuid, table.metadata->last_updated_ms);
  const XXH128_hash_t hash = XXH3_128bits(identity.data(), identity.size());
  return Format("\"{:016x}{:016x}\"", hash.high64, hash.low64);
}

OutgoingResponse TableResponse(const Call& call, const TableVersion& table) {
  JsonWriter out;
  out.BeginObject().MemberIfAny("metadata-location", table.metadata_location);
  out.Key("metadata").Raw(call.service.serializer->Serialize(*table.metadata, false));
  OutgoingResponse response = JsonResponse(out.Key("config").BeginObject().EndObject().EndObject().Finish());
  if (!table.metadata_location.empty()) response.headers["ETag"] = EntityTag(table);
  return response;
}

OutgoingResponse ChangedTableResponse(const Call& call, const std::function<TableVersion()>& table) {
  try {
    return TableResponse(call, table());
  } catch (const std::exception& error) {
    RefuseWith(fault::kOutcomeUnknown, "the change was made, but the table cannot be shown: {}", error.what());
  }
}

TableVersion CommitOrRefuse(const Call& call, std::span<const ClientCommit> commits, RestFault if_rejected) {
  CommitResult result = call.catalog().Apply(commits);
  if (result.outcome == Outcome::kRejected) throw RestRefusal(if_rejected, result.reason);
  for (const ClientCommit& commit : commits) call.NoteChange(commit.name);
  if (result.outcome == Outcome::kUnknown) {
    RefuseWith(fault::kOutcomeUnknown, "the commit may or may not have been applied: {}", result.reason);
  }
  return std::move(result.table);
}

}  // namespace calve
