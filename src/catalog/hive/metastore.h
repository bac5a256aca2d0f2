#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/hive/hive_table.h"
#include "catalog/hive/metastore_client.h"

namespace calve {

// The metastore's databases and tables, by the methods that every release since 2.3 has. Names are in lower case and
// have one namespace level. A change whose fate is not known is a kOutcomeUnknown error. No drop deletes a file.
class Metastore {
 public:
  Metastore(MetastoreOptions options, Runtime runtime) : client_(std::move(options), std::move(runtime)) {}

  MetastoreClient& client() { return client_; }
  const std::string& place() const { return client_.place(); }

  std::vector<std::string> DatabaseNames();

  // Its parameters, with "location" and "comment".
  std::optional<Properties> DatabaseProperties(const std::string& name);

  // Each is false if the database exists already, or does not. Without a `location` the server chooses one.
  bool CreateDatabase(const std::string& name, const std::string& location);
  bool AlterDatabase(const std::string& name, const Properties& set, const std::vector<std::string>& removed);
  bool DropDatabase(const std::string& name);

  std::optional<HiveTable> Get(const TableName& name);
  std::vector<std::string> Names(const std::string& database, HiveTable::Kind kind);

  // False if the name is taken.
  bool Create(const TableName& name, const HiveTable& table);

  // False if the server finds that the table no longer points where `old` does. One before HIVE-26882 does not look.
  bool Alter(const TableName& name, const HiveTable& old, HiveTable next);

  bool Drop(const TableName& name);

 private:
  std::optional<ThriftValue> Database(const std::string& name);
  [[noreturn]] void FailChange(const MetastoreReply& reply, bool is_refusal, const TableName& name) const;

  MetastoreClient client_;
};

}  // namespace calve
