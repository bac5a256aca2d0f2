#include <utility>

#include "server/routes/routes.h"

namespace calve {
namespace {

// A table's files stay in the folder of its first namespace, where the writers of both could then get at the other's.
void RequireSameWriters(const Call& call, const TableName& from, const TableName& to) {
  for (const Client& client : call.service.authenticator.rules().clients) {
    if (client.Has(Right::kWrite, from.space) == client.Has(Right::kWrite, to.space)) continue;
    RefuseWith(
        fault::kForbidden,
        "{} cannot move to the namespace {}: its files would stay where they are, and other clients may write to "
        "the one namespace than to the other. Make a copy there instead",
        ToString(from), Quote(NamespaceToString(to.space)));
  }
}

std::pair<TableName, TableName> ReadRename(const Call& call) {
  const auto body = call.Json();
  TableName from = NameFromJson(body->root().Get("source"));
  TableName to = NameFromJson(body->root().Get("destination"));
  call.client->Require(Right::kWrite, from.space);
  call.client->Require(Right::kWrite, to.space);
  RequireSameWriters(call, from, to);
  return {std::move(from), std::move(to)};
}

void RequireFreeDestination(const Call& call, const TableName& from, const TableName& to) {
  RequireNamespace(call, to.space);
  const auto refuse = [&](std::string_view noun) {
    RefuseWith(fault::kExists, "Cannot rename {} to {}. {} already exists", ToString(from), ToString(to), noun);
  };
  if (call.catalog().Current(to)) refuse("Table");
  if (call.catalog().LoadView(to)) refuse("View");
}

}  // namespace

OutgoingResponse route::RenameTable(const Call& call) {
  const auto [from, to] = ReadRename(call);
  const std::scoped_lock turn(call.catalog().TurnOf(from));
  if (!call.catalog().Current(from)) RefuseNoTable(from);
  RequireFreeDestination(call, from, to);
  call.catalog().RenameTable(from, to);
  call.NoteChange(from);
  call.NoteChange(to);
  return NoContent();
}

OutgoingResponse route::RenameView(const Call& call) {
  const auto [from, to] = ReadRename(call);
  const std::scoped_lock turn(call.catalog().TurnOf(from));
  if (!call.catalog().LoadView(from)) RefuseNoView(from);
  RequireFreeDestination(call, from, to);
  call.catalog().RenameView(from, to);
  return NoContent();
}

}  // namespace calve
