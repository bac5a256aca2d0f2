#include <algorithm>

#include "catalog/rest/commit_json.h"
#include "server/routes/routes.h"
#include "server/routes/table_replies.h"
#include "spec/codec/update_json.h"

namespace calve {
namespace {

ClientCommit ReadClientCommit(const Call& call, const TableName& name, const JsonView& json) {
  ClientCommit commit{.name = name, .may_place_anywhere = call.may_place_anywhere()};
  for (const JsonView& item : json.Get("requirements").Items()) {
    commit.request.requirements.push_back(ReadRequirementJson(item));
  }
  for (const JsonView& item : json.Get("updates").Items()) {
    if (std::optional<ForeignUpdate> foreign = ReadForeignUpdateJson(item)) {
      commit.foreign.push_back(*std::move(foreign));
    } else {
      commit.request.updates.push_back(ReadUpdateJson(item));
    }
  }
  return commit;
}

// A commit can end a staged creation, for which the catalog must still have the place.
void CheckCreation(const Call& call, const ClientCommit& commit) {
  if (!IsCreation(commit.request) || call.catalog().Current(commit.name)) return;
  RequireNamespace(call, commit.name.space);
  if (call.catalog().LoadView(commit.name)) {
    RefuseWith(fault::kExists, "View with same name already exists: {}", ToString(commit.name));
  }
  call.catalog().SiteFor(commit.name);
}

}  // namespace

OutgoingResponse route::CommitTable(const Call& call) {
  const auto body = call.Json();
  if (const auto named = body->root().Find("identifier"); named && NameFromJson(*named) != call.name) {
    named->Reject("it is not the table that the path names");
  }
  const ClientCommit commit = ReadClientCommit(call, call.name, body->root());
  CheckCreation(call, commit);
  TableVersion table = CommitOrRefuse(call, {&commit, 1}, fault::kCommitFailed);
  return ChangedTableResponse(call, [&] { return table; });
}

OutgoingResponse route::CommitTransaction(const Call& call) {
  const auto body = call.Json();
  std::vector<ClientCommit> commits;
  for (const JsonView& change : body->root().Get("table-changes").Items()) {
    const TableName name = NameFromJson(change.Get("identifier"));
    call.client->Require(Right::kWrite, name.space);
    commits.push_back(ReadClientCommit(call, name, change));
  }
  for (const ClientCommit& commit : commits) CheckCreation(call, commit);
  CommitOrRefuse(call, commits, fault::kCommitFailed);
  return NoContent();
}

}  // namespace calve
