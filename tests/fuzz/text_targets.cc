#include "base/error.h"
#include "data/variant.h"
#include "fuzz/targets.h"
#include "spec/expression.h"
#include "spec/sample_table.h"
#include "spec/view/view_metadata.h"

namespace calve {
namespace {

constexpr std::string_view kEveryColumn =
    "i INT NOT NULL, l BIGINT, f FLOAT, d DOUBLE, m DECIMAL(9, 2), b BOOLEAN, s STRING COMMENT 'it''s', t TIMESTAMPTZ, "
    "n TIMESTAMP_NS, y DATE, h TIME, u UUID, x BINARY, `r r` ROW<a INT, \"c\" ARRAY<STRING>>, p MAP<STRING, INT>";
constexpr std::string_view kEveryTransform =
    "bucket(4, i), truncate(10, l), truncate(2, s), truncate(5, m), hour(t), d, month(y)";

// What was read can be written, and reads back as the same.
template <auto kParse, auto kSerialize>
void FuzzDocument(std::string_view input) {
  const std::string written = kSerialize(kParse(input, "input"), false);
  try {
    Assert(kSerialize(kParse(written, "copy"), false) == written, "a document reads back the same");
  } catch (const Error& error) {
    Assert(false, error.what());
  }
}

std::vector<std::string> TableSeeds() {
  TableMetadata rich = Appended(SampleTable(3, kEveryColumn, kEveryTransform), 1);
  Schema schema = rich.schema();
  for (Field& field : schema.fields) {
    if (field.type.id == TypeId::kDecimal) field.write_default = Int128{150};
    if (field.type.id == TypeId::kTimestampTz) field.write_default = int64_t{1};
  }
  rich = Updated(rich, {update::AddSchema{schema}, update::AddSortOrder{{.fields = {{.source_id = 1}}}},
                        update::SetSnapshotRef{"tag", {.snapshot_id = 1, .is_tag = true, .max_ref_age_ms = 5}},
                        update::SetStatistics{{.snapshot_id = 1, .location = "/s", .blobs = {{.fields = {1}}}}}});
  const TableMetadata early = Appended(Appended(SampleTable(1), 1), 2);
  return {SerializeTableMetadata(rich), SerializeTableMetadata(early), SerializeTableMetadata(early, true)};
}

std::vector<std::string> ViewSeeds() {
  ViewMetadata view{.uuid = "u", .location = "/v", .properties = {{"comment", "c"}}};
  for (const char* sql : {"SELECT 1", "SELECT 2"}) {
    view = WithCurrentVersion(view,
                              {.representations = {{.sql = sql, .dialect = "a"}, {.unknown_json = R"({"type":"x"})"}},
                               .default_catalog = "c",
                               .default_namespace = {"n"}},
                              SampleTable(2).schema());
  }
  return {SerializeViewMetadata(view), SerializeViewMetadata(view, true)};
}

void FuzzPredicate(std::string_view input) {
  static const TableMetadata kTable = SampleTable(3, kEveryColumn, kEveryTransform);
  const Expression filter = ParsePredicate(input, kTable.schema());
  ToString(filter, kTable.schema());
  ProjectInclusive(filter, kTable.spec());
  const RangeOf nothing_known = [](FieldId, const Type&) { return ColumnRange(); };
  Assert(MayMatch(filter, nothing_known) || !MustMatch(filter, nothing_known), "what must match may match");
}

std::vector<std::string> PredicateSeeds() {
  return {"i = 1 AND NOT (l < -9223372036854775807 OR s LIKE 'ab%') AND m BETWEEN 1.5 AND 2e3",
          "t >= TIMESTAMP '2026-01-01 10:00:00+01:00' OR y IN ('2026-01-01', NULL) OR h <> '10:00:00'",
          "\"r r\".a IS NOT NULL AND d > 'NaN' AND f NOT IN (1, 2.5) AND b = true AND n < '2026-01-01'",
          "u = '9c12d441-03fe-4693-9a96-a0705ddf69c1' OR 3 <= i"};
}

void FuzzPartitioning(std::string_view input) {
  static const Schema kSchema{.fields = ParseColumnList(kEveryColumn).fields};
  DescribePartitioning(BindPartitionTerms(ParsePartitionTerms(input), kSchema), kSchema);
}

void FuzzVariantJson(std::string_view input) {
  const VariantBytes variant = VariantFromJson(input);
  std::string json;
  try {
    AppendVariantAsJson(variant.metadata, variant.value, json);
  } catch (const Error& error) {
    Assert(false, error.what());
  }
}

}  // namespace

std::vector<FuzzTarget> TextFuzzTargets() {
  return {{"table_metadata", FuzzDocument<ParseTableMetadata, SerializeTableMetadata>, TableSeeds},
          {"view_metadata", FuzzDocument<ParseViewMetadata, SerializeViewMetadata>, ViewSeeds},
          {"predicate", FuzzPredicate, PredicateSeeds},
          {"columns", [](std::string_view input) { SchemaToJson({.fields = ParseColumnList(input).fields}); },
           [] { return std::vector{std::string(kEveryColumn)}; }},
          {"partitioning", FuzzPartitioning, [] { return std::vector{std::string(kEveryTransform)}; }},
          {"variant_json", FuzzVariantJson,
           [] { return std::vector<std::string>{R"({"b":[1,-2.50,1e-7,"\u00e9",null],"a":{"b":false}})"}; }}};
}

}  // namespace calve
