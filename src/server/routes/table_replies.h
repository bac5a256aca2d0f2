#pragma once

#include <span>

#include "server/routes/call.h"

// What the routes that create, load and commit tables share.
namespace calve {

// Changes with every version of a table.
std::string EntityTag(const TableVersion& table);

// A staged table has no metadata location. The catalog's storage settings are never part of it.
OutgoingResponse TableResponse(const Call& call, const TableVersion& table);

// For a change that has been made: a failure to answer must not look like a refusal.
OutgoingResponse ChangedTableResponse(const Call& call, const std::function<TableVersion()>& table);

// Gives the new version, if there is one table. The other outcomes are thrown, each as the protocol has it.
TableVersion CommitOrRefuse(const Call& call, std::span<const ClientCommit> commits, RestFault if_rejected);

}  // namespace calve
