#pragma once

#include "catalog/back_end.h"
#include "catalog/sql/connection.h"

namespace calve {

// The database that the property `uri` names, in SQLAlchemy's form or JDBC's. Contacts nothing. A wrong form is a
// kUsage error that shows no secret.
SqlDatabase DatabaseOf(const BackEndConfig& config);

}  // namespace calve
