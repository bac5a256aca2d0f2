#include "catalog/rest/tables.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "catalog/names.h"
#include "catalog/rest/commit_json.h"
#include "catalog/rest/grants.h"
#include "catalog/rest/views.h"
#include "spec/codec/json.h"

namespace calve {
namespace {

// For a reply that is not ok(). It throws only if the commit certainly was not applied.
CommitResult UnappliedCommit(const ServiceReply& reply) {
  // Java's server reads the table again after the swap, and may miss the file then.
  if (reply.in_doubt || reply.type == "NotFoundException") return {.outcome = Outcome::kUnknown, .reason = reply.cause};
  if (reply.status != 409 && !SaysAbsent(reply)) reply.Check();
  return {.outcome = Outcome::kRejected, .reason = reply.cause};
}

template <typename Kind>
const Kind* FirstUpdate(const CommitRequest& request) {
  for (const Update& each : request.updates) {
    if (const auto* found = std::get_if<Kind>(&each)) return found;
  }
  return nullptr;
}

// Whether the table has the snapshot, or may have had it before an expiry.
bool MayHaveHeld(const TableMetadata& table, const Snapshot& ours) {
  // Every attempt at a commit has the same id, but a list of its own.
  if (const Snapshot* found = table.FindSnapshot(ours.id)) return found->manifest_list == ours.manifest_list;
  if (ours.sequence_number == 0) return ours.parent_id && table.FindSnapshot(*ours.parent_id) == nullptr;
  const auto took_its_number = [&](const auto& other) { return other->sequence_number == ours.sequence_number; };
  return table.last_sequence_number >= ours.sequence_number && std::ranges::none_of(table.snapshots, took_its_number);
}

}  // namespace

RestTables::RestTables(std::shared_ptr<RestSession> session, Runtime runtime)
    : session_(std::move(session)), runtime_(std::move(runtime)) {}

std::optional<TableVersion> RestTables::Load(const TableName& name, const TableVersion* known) {
  if (name.space.empty()) return std::nullopt;
  Seen seen = Recall(name);
  ServiceCall call = LoadTableCall(*session_, name);
  // Without `known` the caller starts afresh, and gets fresh credentials too.
  const bool conditional = known != nullptr && !seen.etag.empty() && !seen.is_staged();
  if (conditional) call.headers["If-None-Match"] = seen.etag;
  const ServiceReply reply = session_->Send(call);
  if (SaysAbsent(reply)) {
    if (!seen.is_staged()) Forget(name);
    return std::nullopt;
  }
  if (!conditional || reply.status != 304) seen = Remember(name, reply, nullptr);
  if (seen.is_staged()) Fail(ErrorKind::kInvalid, "{}: it has no metadata-location", reply.cause);
  const bool unchanged = known != nullptr && known->metadata_location == seen.version.metadata_location &&
                         known->metadata->uuid == seen.version.metadata->uuid;
  return unchanged ? *known : seen.version;
}

TableSite RestTables::SiteFor(const TableName& name) {
  const ServiceReply reply = session_->Send(StageTableCall(*session_, name, ""));
  if (SaysAbsent(reply)) FailNoNamespace(name.space);
  if (reply.status == 409) {
    // The caller has lost a race, as its commit will find.
    const std::optional<TableVersion> table = Load(name, nullptr);
    if (!table) FailNameTaken(name);
    return {.location = table->metadata->location, .storage = table->storage};
  }
  const TableVersion staged = Remember(name, reply, nullptr).version;
  return {.location = staged.metadata->location, .storage = staged.storage, .uuid = staged.metadata->uuid};
}

CommitResult RestTables::Commit(const TableName& name, const CommitRequest& request, const TableVersion* known) {
  const Seen seen = Recall(name);
  JsonWriter out;
  WriteCommitJson(out, name, request, known != nullptr ? known->metadata.get() : nullptr,
                  seen.is_staged() ? seen.version.metadata->properties : Properties());
  const ServiceReply reply = session_->Send(
      {.method = "POST", .path = session_->PathOf(name, "tables"), .json = out.Finish(), .token = seen.token});
  if (!reply.ok()) {
    if (MayBeRefusedRepeat(reply, name, request)) return {.outcome = Outcome::kUnknown, .reason = reply.cause};
    if (SaysAbsent(reply) && IsCreation(request)) FailNoNamespace(name.space);
    if (SaysAbsent(reply) && request.requirements.empty()) FailNoTable(name);
    if (reply.status == 409 && !reply.in_doubt && IsCreation(request) && LoadRestView(*session_, name))
      FailNameTaken(name);
    // Updates that fitted the version they were planned on may not fit this one, as a tag for a snapshot now expired.
    if (reply.status == 400 && !reply.in_doubt && known != nullptr && HasMoved(name, *known)) {
      return {.outcome = Outcome::kRejected, .reason = reply.cause};
    }
    return UnappliedCommit(reply);
  }
  try {
    // The answer brings no grants. Where they must be fetched, it must first be seen to be the catalog's.
    const std::shared_ptr<Storage> storage = known != nullptr ? known->storage : seen.version.storage;
    if (!storage) reply.ReadJson([](const JsonView& result) { result.Get("metadata-location"); });
    const std::optional<TableVersion> table = storage ? Remember(name, reply, storage).version : Load(name, nullptr);
    if (table && !table->metadata_location.empty()) return {.outcome = Outcome::kApplied, .table = *table};
    return {.outcome = Outcome::kUnknown, .reason = reply.cause + " names no version of the table"};
  } catch (const Error& error) {
    return {.outcome = Outcome::kUnknown, .reason = error.what()};
  }
}

CommitResult RestTables::CommitAll(const std::vector<TableCommit>& commits) {
  JsonWriter out;
  out.BeginObject().ArrayMember("table-changes", commits, [&](JsonWriter& array, const TableCommit& commit) {
    const Seen seen = Recall(commit.name);
    WriteCommitJson(array, commit.name, commit.request, seen.version.metadata.get(),
                    seen.is_staged() ? seen.version.metadata->properties : Properties());
  });
  const ServiceReply reply =
      session_->Send({.method = "POST", .path = "/transactions/commit", .json = out.EndObject().Finish()});
  const auto may_show = [&](const TableCommit& each) { return MayBeRefusedRepeat(reply, each.name, each.request); };
  if (std::ranges::any_of(commits, may_show)) return {.outcome = Outcome::kUnknown, .reason = reply.cause};
  if (!reply.ok()) return UnappliedCommit(reply);
  if (Trim(reply.body).empty() || Trim(reply.body).starts_with('{')) return {.outcome = Outcome::kApplied};
  return {.outcome = Outcome::kUnknown, .reason = reply.cause + " is not a catalog's"};
}

void RestTables::Forget(const TableName& name) {
  const std::scoped_lock lock(mutex_);
  seen_.erase(name);
}

RestTables::Seen RestTables::Recall(const TableName& name) {
  const std::scoped_lock lock(mutex_);
  const auto found = seen_.find(name);
  return found != seen_.end() ? found->second : Seen();
}

// With no `storage`, the reply is one that brings grants.
RestTables::Seen RestTables::Remember(const TableName& name, const ServiceReply& reply,
                                      std::shared_ptr<Storage> storage) {
  const Seen before = Recall(name);
  Seen seen{
      .version = {.storage = std::move(storage)}, .etag = GetString(reply.headers, "etag"), .token = before.token};
  TableVersion& version = seen.version;
  reply.ReadJson([&](const JsonView& result) {
    version.metadata_location = result.StringOrEmpty("metadata-location");
    version.metadata =
        std::make_shared<TableMetadata>(ParseTableMetadata(result.Get("metadata").Text(), version.metadata_location));
    if (version.storage) return;
    seen.token = GetString(ReadPropertiesMember(result, "config"), "token");
    // A storage keeps its connections, and renews its own grants.
    const TableMetadata* earlier = before.version.metadata.get();
    const bool same = earlier != nullptr && earlier->uuid == version.metadata->uuid &&
                      earlier->location == version.metadata->location;
    version.storage = same ? before.version.storage : StorageFor(name, result, *version.metadata);
  });
  const std::scoped_lock lock(mutex_);
  return seen_[name] = std::move(seen);
}

std::shared_ptr<Storage> RestTables::StorageFor(const TableName& name, const JsonView& result,
                                                const TableMetadata& table) {
  const Properties config = ReadPropertiesMember(result, "config");
  const auto setting = [&](std::string_view key) {
    return ToLower(GetString(config, key, GetString(session_->properties(), key)));
  };
  if (setting("scan-planning-mode") == "server") {
    Fail(ErrorKind::kInvalid, "the catalog insists on planning the scans of {} itself, which Calve does not support",
         ToString(name));
  }
  StorageConfig storage{.properties = session_->properties(), .grants = ReadGrants(result)};
  if (storage.grants.empty()) {
    const std::scoped_lock lock(mutex_);
    if (!plain_storage_) plain_storage_ = OpenStorage(std::move(storage), runtime_);
    return plain_storage_;
  }
  storage.renew = [session = session_, name, location = table.location, config] {
    return RenewGrants(*session, name, location, config);
  };
  return OpenStorage(std::move(storage), runtime_);
}

// A proxy, or the server itself, may send a commit twice and pass on the refusal of the second. To take that for a lost
// race would delete files that the table names.
bool RestTables::MayBeRefusedRepeat(const ServiceReply& reply, const TableName& name, const CommitRequest& request) {
  if (reply.in_doubt || (reply.status != 409 && reply.status != 400 && !SaysAbsent(reply))) return false;
  const auto* added = FirstUpdate<update::AddSnapshot>(request);
  const auto* assigned = IsCreation(request) ? FirstUpdate<update::AssignUuid>(request) : nullptr;
  if (added == nullptr && assigned == nullptr) return false;
  try {
    const TableVersion known = Recall(name).version;
    const std::optional<TableVersion> now = Load(name, &known);
    if (!now) return !IsCreation(request);  // It may have been renamed since.
    if (added == nullptr) return now->metadata->uuid == assigned->uuid;
    return MayHaveHeld(*now->metadata, *added->snapshot);
  } catch (const Error&) {
    return true;
  }
}

bool RestTables::HasMoved(const TableName& name, const TableVersion& known) {
  const std::optional<TableVersion> now = Load(name, &known);
  return !now || now->metadata_location != known.metadata_location;
}

}  // namespace calve
