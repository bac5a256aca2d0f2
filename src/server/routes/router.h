#pragma once

#include "server/routes/call.h"

namespace calve {

// Passes a request through the guards to its route. Every failure becomes an answer in the protocol's form.
OutgoingResponse Respond(const Service& service, const IncomingRequest& request);

}  // namespace calve
