#include "catalog/sql/database_uri.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/first_contact.h"
#include "catalog/sql/mysql.h"
#include "catalog/sql/postgres.h"
#include "catalog/sql/sqlite.h"

namespace calve {
namespace {

// SQLAlchemy's "sqlite:///PATH" or JDBC's "jdbc:sqlite:PATH".
std::string SqlitePathOf(std::string_view uri) {
  std::string_view path;
  if (uri.starts_with("jdbc:sqlite:")) {
    path = uri.substr(std::string_view("jdbc:sqlite:").size());
    if (path.starts_with("file:")) path = path.substr(0, path.find('?'));
  } else if (uri.contains(":///")) {
    path = uri.substr(0, uri.find('?')).substr(uri.find(":///") + 4);
  }
  if (path.empty() || path.contains(":memory:")) Fail(ErrorKind::kUsage, "its `uri` must name a database file");
  return std::string(path);
}

SqlDatabase OnAServer(SqlDatabase database, const Runtime& runtime) {
  database.connect = [connect = std::move(database.connect),
                      contact = std::make_shared<FirstContact>(runtime)](bool create) {
    std::unique_ptr<SqlConnection> connection;
    contact->Connect([&] { connection = connect(create); });
    return connection;
  };
  return database;
}

}  // namespace

SqlDatabase DatabaseOf(const BackEndConfig& config) {
  const std::string uri = GetString(config.properties, "uri");
  if (uri.empty()) Fail(ErrorKind::kUsage, "it has no `uri`. Give one such as sqlite:///warehouse/catalog.db");
  const std::string_view rest = std::string_view(uri).substr(uri.starts_with("jdbc:") ? 5 : 0);
  const std::string_view scheme = rest.substr(0, rest.find_first_of(":+/@"));
  if (scheme == "sqlite") {
    const int64_t timeout = GetInteger(config.properties, "sqlite.busy-timeout-ms", 60'000);
    return SqliteDatabase(config.storage->Canonical(SqlitePathOf(uri)),
                          static_cast<int>(std::clamp<int64_t>(timeout, 0, INT32_MAX)), config.storage);
  }
  if (scheme == "postgresql" || scheme == "postgres") {
    return OnAServer(PostgresDatabase(PostgresOptionsOf(config.properties)), config.runtime);
  }
  if (scheme == "mysql" || scheme == "mariadb") {
    return OnAServer(MysqlDatabase(MysqlOptionsOf(config.properties)), config.runtime);
  }
  Fail(ErrorKind::kUsage, "Calve's SQL catalog supports SQLite, PostgreSQL and MySQL, not {}", Quote(scheme));
}

}  // namespace calve
