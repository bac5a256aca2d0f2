#pragma once

#include <memory>
#include <string>
#include <vector>

#include "catalog/rest/session.h"
#include "storage/open_storage.h"

// The credentials that a REST catalog vends with a table.
namespace calve {

// The calls that bring them. With no `location`, the server chooses one. Neither changes the catalog.
ServiceCall LoadTableCall(RestSession& session, const TableName& name);
ServiceCall StageTableCall(RestSession& session, const TableName& name, const std::string& location);

// From the answer to either call: its `config` for every location, and over that its `storage-credentials`.
std::vector<StorageGrant> ReadGrants(const JsonView& result);

// Asks again for the table at `location`, which need not have been created yet.
std::vector<StorageGrant> RenewGrants(RestSession& session, const TableName& name, const std::string& location,
                                      const Properties& config);

}  // namespace calve
