#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/glue/entries.h"
#include "storage/aws/json_client.h"

namespace calve {

// The actions of Glue that a catalog needs. Thread-safe. A change to a table that gets no clear answer is a
// kOutcomeUnknown error, and is not sent again.
class GlueClient {
 public:
  GlueClient(const Properties& properties, Runtime runtime);

  const std::string& url() const { return aws_.url(); }

  std::vector<std::string> ListDatabases();
  std::optional<GlueDatabase> GetDatabase(const std::string& name);
  bool CreateDatabase(const std::string& name);  // False if it exists.
  void UpdateDatabase(const GlueDatabase& database);
  bool DeleteDatabase(const std::string& name);  // With all its tables. False if it does not exist.

  // Of every kind. This and CreateTable() fail with kNotFound if the database does not exist.
  std::vector<GlueTable> ListTables(const std::string& database);
  std::optional<GlueTable> GetTable(const std::string& database, const std::string& name);
  bool CreateTable(const std::string& database, const GlueTable& table);  // False if the name is taken.
  bool UpdateTable(const std::string& database, const GlueTable& table);  // False unless it is still at its version.
  bool DeleteTable(const std::string& database, const std::string& name);

 private:
  JsonWriter Begin() const;
  AwsReply Change(std::string_view action, JsonWriter request);

  // False if the database does not exist.
  bool List(std::string_view action, const std::string& database, std::string_view member,
            const std::function<void(const JsonView&)>& visit);

  AwsJsonClient aws_;
  std::string catalog_id_;
  bool skips_archive_;
};

}  // namespace calve
