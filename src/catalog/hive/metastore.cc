// Arguments and exceptions are numbered as in hive_metastore.thrift.
#include "catalog/hive/metastore.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "catalog/names.h"

namespace calve {
namespace {

namespace database_field {
constexpr int16_t kName = 1;
constexpr int16_t kComment = 2;
constexpr int16_t kLocation = 3;
constexpr int16_t kParameters = 4;
constexpr int16_t kOwner = 6;
constexpr int16_t kOwnerType = 7;
}  // namespace database_field

// Those that have a field of their own.
constexpr std::array kDatabaseProperties = {std::pair("location", database_field::kLocation),
                                            std::pair("comment", database_field::kComment)};

ThriftValue Arguments(std::initializer_list<ThriftValue> values) {
  ThriftValue arguments;
  int16_t id = 0;
  for (const ThriftValue& value : values) arguments.Set(++id, value);
  return arguments;
}

std::vector<std::string> TextsOf(const ThriftValue& list) {
  std::vector<std::string> texts;
  for (const ThriftValue& item : list.items()) texts.push_back(item.text());
  std::ranges::sort(texts);
  return texts;
}

}  // namespace

std::vector<std::string> Metastore::DatabaseNames() {
  return TextsOf(client_.ValueOf(client_.Ask("get_all_databases", {}), "list its databases"));
}

std::optional<ThriftValue> Metastore::Database(const std::string& name) {
  constexpr int16_t kNoSuchObject = 1;
  MetastoreReply reply = client_.Ask("get_database", Arguments({ThriftValue::Text(name)}));
  if (reply.thrown == kNoSuchObject) return std::nullopt;
  return client_.ValueOf(std::move(reply), Format("read the database {}", Quote(name)));
}

std::optional<Properties> Metastore::DatabaseProperties(const std::string& name) {
  const std::optional<ThriftValue> database = Database(name);
  if (!database) return std::nullopt;
  Properties properties = (*database)[database_field::kParameters].text_map();
  for (const auto& [key, id] : kDatabaseProperties) {
    if (!(*database)[id].text().empty()) properties[key] = (*database)[id].text();
  }
  return properties;
}

bool Metastore::CreateDatabase(const std::string& name, const std::string& location) {
  using V = ThriftValue;
  constexpr int32_t kUserPrincipal = 1;
  if (Database(name)) return false;
  V database = V::Struct({{database_field::kName, V::Text(name)},
                          {database_field::kParameters, V::TextMap({})},
                          {database_field::kOwner, V::Text(client_.options().user)},
                          {database_field::kOwnerType, V::Int(kUserPrincipal)}});
  if (!location.empty()) database.Set(database_field::kLocation, V::Text(location));
  MetastoreReply reply = client_.Ask("create_database", Arguments({database}));
  // The loser of a race may hear of a duplicate key in the server's own database.
  if (reply.thrown != 0 && Database(name)) return false;
  client_.ValueOf(std::move(reply), Format("create the database {}", Quote(name)));
  return true;
}

bool Metastore::AlterDatabase(const std::string& name, const Properties& set, const std::vector<std::string>& removed) {
  std::optional<ThriftValue> database = Database(name);
  if (!database) return false;
  Properties parameters = (*database)[database_field::kParameters].text_map();
  for (const std::string& key : removed) parameters.erase(key);
  for (const auto& [key, value] : set) parameters[key] = value;
  for (const auto& [key, id] : kDatabaseProperties) {
    const std::string value = GetString(set, key);
    if (set.contains(key)) parameters.erase(key);
    // The server takes a blank one for an unchanged one.
    if (!Trim(value).empty()) {
      database->Set(id, ThriftValue::Text(value));
    } else if ((set.contains(key) || std::ranges::contains(removed, key)) && !(*database)[id].text().empty()) {
      Fail(ErrorKind::kUsage, "a Hive Metastore can change the {} of a database, but not remove it", key);
    }
  }
  database->Set(database_field::kParameters, ThriftValue::TextMap(parameters));
  client_.ValueOf(client_.Tell("alter_database", Arguments({ThriftValue::Text(name), *database})),
                  Format("change the database {}", Quote(name)));
  return true;
}

bool Metastore::DropDatabase(const std::string& name) {
  using V = ThriftValue;
  constexpr int16_t kNoSuchObject = 1;
  constexpr int16_t kInvalidOperation = 2;
  if (!Database(name)) return false;
  MetastoreReply reply = client_.Tell(
      "drop_database", Arguments({V::Text(name), /*deleteData*/ V::Bool(false), /*cascade*/ V::Bool(false)}));
  if (reply.thrown == kNoSuchObject) return false;
  if (reply.thrown == kInvalidOperation) FailNamespaceNotEmpty({name});
  client_.ValueOf(std::move(reply), Format("drop the database {}", Quote(name)));
  return true;
}

std::optional<HiveTable> Metastore::Get(const TableName& name) {
  using V = ThriftValue;
  constexpr int16_t kNoSuchObject = 2;
  MetastoreReply reply =
      client_.Ask("get_table_req", Arguments({Arguments({V::Text(name.space.front()), V::Text(name.name)})}));
  if (reply.thrown == kNoSuchObject) return std::nullopt;
  return HiveTable(client_.ValueOf(std::move(reply), Format("read {}", Quote(ToString(name))))[1]);
}

std::vector<std::string> Metastore::Names(const std::string& database, HiveTable::Kind kind) {
  using V = ThriftValue;
  constexpr ptrdiff_t kBatch = 100;
  const std::string action = Format("list the database {}", Quote(database));
  const std::vector<std::string> all =
      TextsOf(client_.ValueOf(client_.Ask("get_all_tables", Arguments({V::Text(database)})), action));
  std::vector<std::string> names;
  for (auto first = all.begin(); first != all.end();) {
    const auto last = first + std::min(kBatch, all.end() - first);
    const V request = Arguments({V::Text(database), V::TextList({first, last})});
    const V reply = client_.ValueOf(client_.Ask("get_table_objects_by_name_req", Arguments({request})), action);
    for (const V& record : reply[1].items()) {
      if (const HiveTable table(record); table.kind() == kind) names.push_back(table.name());
    }
    first = last;
  }
  std::ranges::sort(names);
  return names;
}

// The server reports a failed commit of its own database, which may have counted, in its general exception.
void Metastore::FailChange(const MetastoreReply& reply, bool is_refusal, const TableName& name) const {
  // These come from checking rights and the table's folder, which it does first.
  const bool is_denied = std::ranges::any_of(
      std::array{"Permission denied", "AccessControlException", "org.apache.hadoop.fs.", "UnknownHostException"},
      [&](const char* words) { return reply.message.contains(words); });
  Fail(is_refusal || is_denied ? ErrorKind::kIo : ErrorKind::kOutcomeUnknown,
       "the Hive Metastore at {} could not store {}: {}", place(), Quote(ToString(name)), reply.message);
}

bool Metastore::Create(const TableName& name, const HiveTable& table) {
  constexpr int16_t kAlreadyExists = 1;
  constexpr int16_t kInvalidObject = 2;
  constexpr int16_t kNoSuchObject = 4;
  const MetastoreReply reply = client_.Tell("create_table", Arguments({table.record()}));
  if (reply.thrown == 0) return true;
  if (reply.thrown == kAlreadyExists) return false;
  const bool is_refusal = reply.thrown == kInvalidObject || reply.thrown == kNoSuchObject;
  if (is_refusal && !Database(name.space.front())) FailNoNamespace(name.space);
  FailChange(reply, is_refusal, name);
}

bool Metastore::Alter(const TableName& name, const HiveTable& old, HiveTable next) {
  using V = ThriftValue;
  constexpr int16_t kInvalidOperation = 1;
  // Sent with a lock too, since writers that take none do not wait for it.
  const V context = Arguments({V::TextMap({{"DO_NOT_UPDATE_STATS", "true"},
                                           {"expected_parameter_key", std::string(kHiveLocationParameter)},
                                           {"expected_parameter_value", old.metadata_location()}})});
  const auto send = [&] {
    return client_.Tell("alter_table_with_environment_context",
                        Arguments({V::Text(name.space.front()), V::Text(name.name), next.record(), context}));
  };
  MetastoreReply reply = send();
  // By default the server compares columns by position, as Hive reads them. Iceberg's are only there for display.
  if (reply.thrown == kInvalidOperation && reply.message.contains("incompatible with the existing columns")) {
    next.KeepColumnsOf(old);
    reply = send();
  }
  if (reply.thrown == 0) return true;
  if (reply.message.contains("The table has been modified")) return false;
  FailChange(reply, reply.thrown == kInvalidOperation, name);
}

bool Metastore::Drop(const TableName& name) {
  using V = ThriftValue;
  constexpr int16_t kNoSuchObject = 1;
  MetastoreReply reply = client_.Tell(
      "drop_table", Arguments({V::Text(name.space.front()), V::Text(name.name), /*deleteData*/ V::Bool(false)}));
  if (reply.thrown == kNoSuchObject) return false;
  client_.ValueOf(std::move(reply), Format("drop {}", Quote(ToString(name))));
  return true;
}

}  // namespace calve
