#pragma once

#include <memory>
#include <optional>

#include "table/commit/commit.h"

namespace calve {

struct FullName;
struct Scope;

// The tables that a statement, or all between BEGIN and COMMIT, has seen, and its changes to them. Thread-safe.
class SqlTransaction {
 public:
  SqlTransaction();
  ~SqlTransaction();

  // The table as it was when this transaction first asked, with its own changes; nothing if there is none.
  std::optional<Table> Find(const Scope& scope, const FullName& name);

  // The same without its own changes. If there was none, the place where it would be created.
  Table Original(const Scope& scope, const FullName& name);

  // Fails with kUsage if one commit could not hold a change to this table beside those staged so far.
  void CheckCanChange(const Scope& scope, const FullName& name) const;

  // Commits the change now or, after Begin(), stages it for Commit(). The table need not exist. Commit() calls
  // it again, on the table as it is then. A change that fails leaves the transaction as it was.
  void Apply(const Scope& scope, const FullName& name, Change change);

  // Outside BEGIN, this lets the next statement see the tables afresh.
  void EndStatement();

  bool is_open() const;

  // kUsage if one is open already, and the others if none is. Commit() ends the transaction even if it fails.
  void Begin();
  void Commit();
  void RollBack();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace calve
