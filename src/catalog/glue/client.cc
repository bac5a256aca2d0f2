#include "catalog/glue/client.h"

#include <algorithm>
#include <set>
#include <utility>

#include "catalog/names.h"

namespace calve {
namespace {

constexpr std::string_view kGlueAbsent = "EntityNotFoundException";
constexpr std::string_view kGlueTaken = "AlreadyExistsException";

// False for one of the `expected` refusals; any other is an error.
bool GlueAgreed(const AwsReply& reply, std::initializer_list<std::string_view> expected) {
  if (std::ranges::contains(expected, reply.code)) return false;
  reply.Checked();
  return true;
}

}  // namespace

GlueClient::GlueClient(const Properties& properties, Runtime runtime)
    : aws_(properties, "glue", "AWSGlue", std::move(runtime)),
      catalog_id_(GetString(properties, "glue.id")),
      skips_archive_(GetBoolean(properties, "glue.skip-archive", true)) {}

JsonWriter GlueClient::Begin() const {
  JsonWriter out;
  out.BeginObject().MemberIfAny("CatalogId", catalog_id_);
  return out;
}

AwsReply GlueClient::Change(std::string_view action, JsonWriter request) {
  AwsReply reply = aws_.CallOnce(action, request.EndObject().Finish());
  if (reply.in_doubt()) throw Error(ErrorKind::kOutcomeUnknown, reply.cause);
  return reply;
}

bool GlueClient::List(std::string_view action, const std::string& database, std::string_view member,
                      const std::function<void(const JsonView&)>& visit) {
  std::set<std::string> seen;
  std::string token;
  do {
    if (!seen.insert(token).second) Fail(ErrorKind::kInvalid, "the pages of a listing by {} go in a circle", url());
    const AwsReply reply = aws_.Call(
        action, Begin().MemberIfAny("DatabaseName", database).MemberIfAny("NextToken", token).EndObject().Finish());
    if (!GlueAgreed(reply, {kGlueAbsent})) return false;
    const JsonDocument page(reply.body);
    std::ranges::for_each(page.root().ItemsOrEmpty(member), visit);
    token = page.root().StringOrEmpty("NextToken");
  } while (!token.empty());
  return true;
}

std::vector<std::string> GlueClient::ListDatabases() {
  std::vector<std::string> names;
  List("GetDatabases", "", "DatabaseList",
       [&](const JsonView& item) { names.emplace_back(item.Get("Name").String()); });
  return names;
}

std::optional<GlueDatabase> GlueClient::GetDatabase(const std::string& name) {
  const AwsReply reply = aws_.Call("GetDatabase", Begin().Member("Name", name).EndObject().Finish());
  if (!GlueAgreed(reply, {kGlueAbsent})) return std::nullopt;
  return ReadGlueDatabaseJson(JsonDocument(reply.body).root().Get("Database"));
}

bool GlueClient::CreateDatabase(const std::string& name) {
  JsonWriter out = Begin();
  WriteDatabaseInputJson(out.Key("DatabaseInput"), {.name = name});
  return GlueAgreed(aws_.Call("CreateDatabase", out.EndObject().Finish()), {kGlueTaken});
}

void GlueClient::UpdateDatabase(const GlueDatabase& database) {
  JsonWriter out = Begin();
  WriteDatabaseInputJson(out.Member("Name", database.name).Key("DatabaseInput"), database);
  if (!GlueAgreed(aws_.Call("UpdateDatabase", out.EndObject().Finish()), {kGlueAbsent}))
    FailNoNamespace({database.name});
}

bool GlueClient::DeleteDatabase(const std::string& name) {
  return GlueAgreed(Change("DeleteDatabase", Begin().Member("Name", name)), {kGlueAbsent});
}

std::vector<GlueTable> GlueClient::ListTables(const std::string& database) {
  std::vector<GlueTable> tables;
  if (!List("GetTables", database, "TableList",
            [&](const JsonView& item) { tables.push_back(ReadGlueTableJson(item)); })) {
    FailNoNamespace({database});
  }
  return tables;
}

std::optional<GlueTable> GlueClient::GetTable(const std::string& database, const std::string& name) {
  const AwsReply reply =
      aws_.Call("GetTable", Begin().Member("DatabaseName", database).Member("Name", name).EndObject().Finish());
  if (!GlueAgreed(reply, {kGlueAbsent})) return std::nullopt;
  return ReadGlueTableJson(JsonDocument(reply.body).root().Get("Table"));
}

bool GlueClient::CreateTable(const std::string& database, const GlueTable& table) {
  JsonWriter out = Begin();
  WriteTableInputJson(out.Member("DatabaseName", database).Key("TableInput"), table);
  const AwsReply reply = Change("CreateTable", std::move(out));
  if (reply.code == kGlueAbsent) FailNoNamespace({database});
  return GlueAgreed(reply, {kGlueTaken, "ConcurrentModificationException"});
}

bool GlueClient::UpdateTable(const std::string& database, const GlueTable& table) {
  if (table.version_id.empty()) {
    Fail(ErrorKind::kIo, "{} gives no VersionId for {}, so a commit could undo another writer's", url(),
         Quote(table.name));
  }
  JsonWriter out = Begin();
  out.Member("DatabaseName", database).Member("VersionId", table.version_id).Key("SkipArchive").Bool(skips_archive_);
  WriteTableInputJson(out.Key("TableInput"), table);
  return GlueAgreed(Change("UpdateTable", std::move(out)), {kGlueAbsent, "ConcurrentModificationException"});
}

bool GlueClient::DeleteTable(const std::string& database, const std::string& name) {
  return GlueAgreed(Change("DeleteTable", Begin().Member("DatabaseName", database).Member("Name", name)),
                    {kGlueAbsent});
}

}  // namespace calve
