#pragma once

#include "spec/sql_tokens.h"
#include "table/commit/commit.h"

// What follows ALTER TABLE name. Each gives no change, and takes no token, if the action is of another kind.
namespace calve {

Change TakeRefAction(SqlTokens& tokens);
Change TakeLayoutAction(SqlTokens& tokens);  // Partitioning and sort order.
Change TakeColumnAction(SqlTokens& tokens, const Schema& schema);

}  // namespace calve
