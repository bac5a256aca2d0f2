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

  // Commits the change now or, after Begin(), stages it for Commit(). The table need not exist.
  void Apply(const Scope& scope, const FullName& name, Change change);

  // Outside BEGIN, this lets the next statement see the tables afresh.
  void EndStatement();

  bool is_open() const;
  void Begin();
  void Commit();
  void RollBack();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace calve
