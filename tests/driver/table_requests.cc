// Creating a table, and changes to its definition.
#include "driver/driver.h"
#include "table/change/schema_changes.h"
#include "table/change/table_changes.h"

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
  return request.Submit(request.LoadOrPlanTable(), CreateTable(std::move(definition)));
}

// An edit is {"do": VERB, "path": ...} with the further members of its struct.
ColumnEdit ColumnEditOf(const Request& edit, const Schema& schema) {
  const std::string verb = edit["do"];
  const auto path = edit.Get<std::string>("path");
  if (verb == "add") {
    Field field{.name = edit["name"],
                .type = ParseTypeName(edit.Text("type")),
                .required = edit.Get("required", false),
                .doc = edit.Get<std::string>("doc")};
    field.initial_default = field.write_default = ValueFromJson(edit.Get<Json>("default"), field.type);
    return column::Add{.parent = path, .field = std::move(field)};
  }
  if (verb == "drop") return column::Drop{path};
  if (verb == "rename") return column::Rename{.path = path, .name = edit["name"]};
  if (verb == "move") return column::Move{.path = path, .after = edit.Get<std::string>("after")};
  if (verb == "widen") return column::Widen{.path = path, .type = ParseTypeName(edit.Text("type"))};
  if (verb == "make_optional") return column::MakeOptional{path};
  if (verb == "doc") return column::SetDoc{.path = path, .doc = edit["doc"]};
  if (verb == "identify") return column::SetIdentifiers{edit["paths"]};
  const Field* field = schema.FindField(std::string_view(path));
  if (verb != "default" || field == nullptr) throw std::invalid_argument("cannot " + verb + " " + path);
  return column::SetWriteDefault{.path = path, .value = ValueFromJson(edit["default"], field->type)};
}

Change PlanAlterColumns(const Request& request, const Table& table) {
  std::vector<ColumnEdit> edits;
  for (const Json& edit : request["edits"]) edits.push_back(ColumnEditOf(Request(edit), table.metadata().schema()));
  return AlterColumns(std::move(edits));
}

// A term is [TEXT, ASCENDING, NULLS_FIRST].
Change PlanSortOrder(const Request& request, const Table& /*table*/) {
  std::vector<SortTerm> terms;
  for (const Json& term : request["terms"]) {
    terms.push_back({.term = ParsePartitionTerms(term.at(0).get<std::string>()).at(0),
                     .ascending = term.at(1),
                     .nulls_first = term.at(2)});
  }
  return SetSortOrder(std::move(terms));
}

Change PlanProperties(const Request& request, const Table& /*table*/) {
  return UpdateProperties(request.Get<Properties>("set"), request.Get<std::vector<std::string>>("remove"));
}

Change PlanUpgrade(const Request& request, const Table& /*table*/) { return UpgradeFormat(request["version"]); }

Change PlanPartitioning(const Request& request, const Table& /*table*/) {
  return SetPartitioning(ParsePartitionTerms(request.Text("partition_by")));
}

Change PlanPartitionName(const Request& request, const Table& /*table*/) {
  return RenamePartitionField(request["name"], request["to"]);
}

const Handlers kTableHandlers = {{"create_table", CreateTableRequest},
                                 {"alter_columns", Submitting(PlanAlterColumns)},
                                 {"set_sort_order", Submitting(PlanSortOrder)},
                                 {"update_properties", Submitting(PlanProperties)},
                                 {"upgrade", Submitting(PlanUpgrade)},
                                 {"set_partitioning", Submitting(PlanPartitioning)},
                                 {"rename_partition_field", Submitting(PlanPartitionName)}};

}  // namespace
}  // namespace calve::driver
