// Creating a table, and changes to its definition.
#include "driver/driver.h"
#include "spec/ddl.h"

namespace calve::driver {
namespace {

// "schema" is a list of columns as in --schema, or the spec's JSON.
Json CreateTableRequest(const Request& request) {
  const Json& columns = request["schema"];
  TableDefinition definition{.schema = columns.is_string()
                                           ? Schema{.fields = ParseColumnList(request.Text("schema")).fields}
                                           : SchemaFromJson(columns.dump()),
                             .properties = request.Get<Properties>("properties")};
  definition.spec =
      BindPartitionTerms(ParsePartitionTerms(request.Get<std::string>("partition_by")), definition.schema);
  return request.Submit(request.LoadOrPlanTable(), [definition](Attempt& attempt) {
    attempt.StageCreation(definition, attempt.runtime().random->Uuid());
  });
}

const Handlers kTableHandlers = {{"create_table", CreateTableRequest}};

}  // namespace
}  // namespace calve::driver
