#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "api/interrupts.h"
#include "calve/catalog.h"
#include "cli/command.h"
#include "sql/session.h"

// What lies behind the public classes.
namespace calve::api {

struct CatalogState {
  Context context;
  int64_t memory_limit = 0;
  std::function<void()> check_interrupt;

  std::timed_mutex session_mutex;
  std::optional<SqlSession> session;  // From the first statement on.
};

class TableState {
 public:
  TableState(std::shared_ptr<const CatalogState> catalog, calve::Table table)
      : catalog_(std::move(catalog)), label_(table.Label()), table_(std::move(table)) {}

  const CatalogState& catalog() const { return *catalog_; }
  const std::string& label() const { return label_; }

  // A handle at the table's newest version, for one call.
  calve::Table Current();

 private:
  std::shared_ptr<const CatalogState> catalog_;
  std::string label_;
  std::mutex mutex_;
  calve::Table table_;
};

struct RowsState {
  using Consume = std::function<void(const Batch&)>;

  Schema schema;
  std::function<void(const Consume&, const Interrupts::Pace&)> read;
  std::function<int64_t(const Interrupts::Pace&)> count;  // Null if it takes reading.
  std::function<void()> check_interrupt;
};

Rows RowsInMemory(Schema schema, std::vector<Batch> batches, std::function<void()> check_interrupt);

// Gives values to the flags that `command` has.
void ParseFlags(CLI::App& command, const Flags& flags);

// Refuses credentials, which all who can read the table would see.
calve::Properties PropertiesToStore(const Properties& properties);

}  // namespace calve::api
