#pragma once

#include "server/routes/call.h"

// One function for each route. router.cc has their paths, and the right that each needs.
namespace calve::route {

OutgoingResponse Config(const Call& call);
OutgoingResponse Token(const Call& call);

OutgoingResponse ListNamespaces(const Call& call);
OutgoingResponse ListTables(const Call& call);
OutgoingResponse ListViews(const Call& call);

OutgoingResponse CreateNamespace(const Call& call);
OutgoingResponse LoadNamespace(const Call& call);
OutgoingResponse NamespaceExists(const Call& call);
OutgoingResponse DropNamespace(const Call& call);
OutgoingResponse UpdateNamespace(const Call& call);

OutgoingResponse CreateTable(const Call& call);
OutgoingResponse RegisterTable(const Call& call);
OutgoingResponse LoadTable(const Call& call);
OutgoingResponse TableExists(const Call& call);
OutgoingResponse DropTable(const Call& call);
OutgoingResponse ReportMetrics(const Call& call);

OutgoingResponse CommitTable(const Call& call);
OutgoingResponse CommitTransaction(const Call& call);

OutgoingResponse CreateView(const Call& call);
OutgoingResponse RegisterView(const Call& call);
OutgoingResponse LoadView(const Call& call);
OutgoingResponse ViewExists(const Call& call);
OutgoingResponse CommitView(const Call& call);
OutgoingResponse DropView(const Call& call);

OutgoingResponse RenameTable(const Call& call);
OutgoingResponse RenameView(const Call& call);

OutgoingResponse PageFile(const Call& call);
OutgoingResponse PageData(const Call& call);

}  // namespace calve::route
