#pragma once

#include <optional>

#include "catalog/rest/session.h"

// The contracts are those of Catalog's LoadView() and PutView().
namespace calve {

std::optional<StoredView> LoadRestView(RestSession& session, const TableName& name);

void PutRestView(RestSession& session, const TableName& name, const StoredView* base, const ViewVersion& version,
                 const Schema& schema, const Properties& properties);

}  // namespace calve
