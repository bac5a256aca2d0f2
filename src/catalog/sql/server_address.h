#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/runtime.h"
#include "catalog/endpoint.h"
#include "spec/properties.h"

namespace calve {

inline constexpr Milliseconds kDatabaseConnectTimeout{10'000};
inline constexpr Milliseconds kDatabaseStatementTimeout{60'000};

// A database server, from a URI in SQLAlchemy's form or JDBC's. No error shows a value that may be a secret.
class ServerAddress {
 public:
  // Catalog properties that begin with "jdbc." are options too, as in Java. The URI's own win.
  ServerAddress(const Properties& catalog, int default_port);

  const std::vector<Endpoint>& endpoints() const { return endpoints_; }  // To be tried in order; may be none.
  const std::string& database() const { return database_; }
  const Properties& options() const { return options_; }  // With "user" and "password". Those not taken yet.

  // Removes an option that has any of these names, and gives its value.
  std::optional<std::string> Take(std::initializer_list<std::string_view> names);
  std::optional<bool> TakeFlag(std::initializer_list<std::string_view> names);

  // A time limit given as a number of `unit`s. Zero, which elsewhere means none, leaves the `fallback`.
  Milliseconds TakeTimeout(std::string_view name, Milliseconds unit, Milliseconds fallback);

  [[noreturn]] void FailUnknownOption(std::string_view name, std::string_view product) const;

 private:
  void ReadAuthority(std::string_view authority, int default_port);

  std::vector<Endpoint> endpoints_;
  std::string database_;
  Properties options_;
  bool may_split_password_ = false;  // What looks like an option may be the end of an unescaped password.
};

}  // namespace calve
