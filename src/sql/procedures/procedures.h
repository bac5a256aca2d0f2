#pragma once

#include "sql/procedures/arguments.h"

// call.cc lists their parameters.
namespace calve {

// history.cc
void CallRollbackToSnapshot(const ProcedureCall& call);
void CallRollbackToTimestamp(const ProcedureCall& call);
void CallSetCurrentSnapshot(const ProcedureCall& call);
void CallCherrypickSnapshot(const ProcedureCall& call);
void CallPublishChanges(const ProcedureCall& call);
void CallFastForward(const ProcedureCall& call);
void CallAncestorsOf(const ProcedureCall& call);

// rewrites.cc
void CallRewriteDataFiles(const ProcedureCall& call);
void CallRewritePositionDeleteFiles(const ProcedureCall& call);
void CallRewriteManifests(const ProcedureCall& call);
void CallComputeTableStats(const ProcedureCall& call);

// clean_up.cc
void CallExpireSnapshots(const ProcedureCall& call);
void CallRemoveOrphanFiles(const ProcedureCall& call);

// migration.cc
void CallAddFiles(const ProcedureCall& call);
void CallRegisterTable(const ProcedureCall& call);

// Null if there is no such ref.
inline Value HeadValue(const TableMetadata& table, std::string_view ref = kMainBranch) {
  const Snapshot* head = table.Head(ref);
  return head != nullptr ? Value(head->id) : Value();
}

}  // namespace calve
