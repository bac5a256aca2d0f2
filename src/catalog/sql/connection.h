#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "spec/properties.h"

// What the SQL catalog needs of a database.
namespace calve {

struct SqlResult {
  std::vector<Properties> rows;  // By column name in lower case, without the NULLs.
  int64_t matched = 0;           // How many rows a change found.
};

// For one thread at a time. A duplicate key is kAlreadyExists, and ends the transaction. A lock that is not released in
// time, or a lost connection, is kUnavailable.
class SqlConnection {
 public:
  using Parameters = std::vector<std::string>;

  SqlConnection() = default;
  virtual ~SqlConnection() = default;
  SqlConnection(const SqlConnection&) = delete;
  SqlConnection& operator=(const SqlConnection&) = delete;

  // Each ? in `sql` stands for a parameter. A change must be made within Transact().
  virtual SqlResult Run(std::string_view sql, const Parameters& parameters) = 0;

  // Runs `work` as one transaction, and on return its changes survive a loss of power. After any error but
  // kOutcomeUnknown, none were made.
  virtual void Transact(const std::function<void()>& work) = 0;

  // Whether an error has left it of no further use.
  virtual bool is_broken() const { return false; }
};

struct SqlDatabase {
  std::string product;
  std::string place;          // Without secrets.
  std::string columns_query;  // Gives the "name" of each column of the table that its parameter names.
  std::string table_options;  // For the end of CREATE TABLE.
  bool folds_text = false;    // Whether = may ignore case, accents or trailing spaces, as in MySQL.

  // Null if there is no database yet, and `create` is false.
  std::function<std::unique_ptr<SqlConnection>(bool create)> connect;
};

}  // namespace calve
