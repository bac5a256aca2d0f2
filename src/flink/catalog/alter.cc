// ALTER TABLE. TableChanges.java writes the steps, and all of them make one commit.
#include <algorithm>
#include <utility>

#include "base/error.h"
#include "flink/bridge.h"
#include "flink/catalog/stored_options.h"
#include "spec/codec/json.h"
#include "table/change/file_changes.h"
#include "table/change/schema_changes.h"
#include "table/change/table_changes.h"

namespace calve::jni {
namespace {

// Flink sees these as bytes, so restating a column does not ask for another type.
bool LooksAlikeInFlink(const Type& stored, const Type& stated) {
  if (stored.id == TypeId::kUuid) return stated == FixedType(16);
  return (stored.id == TypeId::kGeometry || stored.id == TypeId::kGeography) && stated.id == TypeId::kBinary;
}

// Flink changes a nested field by restating the whole column. Fields are matched by name.
void Restate(const std::string& path, const Field& stored, const Field& stated, std::vector<ColumnEdit>& edits) {
  if (stated.required && !stored.required) {
    Fail(ErrorKind::kUsage, "cannot make {} NOT NULL: the table may hold nulls in it", Quote(path));
  }
  if (stored.required && !stated.required) edits.emplace_back(column::MakeOptional{path});
  if (!stored.type.is_nested() || stored.type.id != stated.type.id) {
    if (stored.type != stated.type && !LooksAlikeInFlink(stored.type, stated.type)) {
      edits.emplace_back(column::Widen{path, stated.type});
    }
    return;
  }
  for (const Field& field : stored.type.fields) {
    if (std::ranges::contains(stated.type.fields, field.name, &Field::name)) continue;
    Fail(ErrorKind::kUsage, "the new type of {} lacks {}. To drop or rename a nested field, use `calve sql`",
         Quote(path), Quote(field.name));
  }
  std::string previous;
  for (const Field& field : stated.type.fields) {
    const std::string child = path + "." + field.name;
    const auto old = std::ranges::find(stored.type.fields, field.name, &Field::name);
    if (old == stored.type.fields.end()) {
      edits.emplace_back(column::Add{path, field});
    } else {
      Restate(child, *old, field, edits);
      if (!field.doc.empty()) edits.emplace_back(column::SetDoc{child, field.doc});
    }
    if (stored.type.id == TypeId::kStruct) edits.emplace_back(column::Move{child, std::exchange(previous, child)});
  }
}

std::vector<ColumnEdit> ColumnEditsOf(const JsonView& step, const Schema& schema) {
  const std::string_view op = step.Get("op").String();
  const std::string name = step.StringOrEmpty("name");
  const std::string value = step.StringOrEmpty("value");
  if (op == "drop") return {column::Drop{name}};
  if (op == "rename") return {column::Rename{name, value}};
  if (op == "move") return {column::Move{name, value}};
  if (op == "comment") return {column::SetDoc{name, value}};
  if (op == "key") {
    column::SetIdentifiers key;
    for (const JsonView& column : step.ItemsOrEmpty("columns")) key.paths.emplace_back(column.String());
    return {key};
  }
  const Field stated = ReadSchemaJson(step.Get("column")).fields.at(0);
  if (op == "add") return {column::Add{"", stated}};
  const Field* stored = schema.FindField(std::string_view(name));
  if (stored == nullptr) Fail(ErrorKind::kUsage, "there is no column {}", Quote(name));
  std::vector<ColumnEdit> edits;
  Restate(name, *stored, stated, edits);
  return edits;
}

Change SetOption(const std::string& key, const std::string& value) {
  const Properties option = {{key, value}};
  RefuseSecretOptions(option);
  if (key == kPartitioningOption) return SetPartitioning(ParsePartitionTerms(value));
  if (key == kLocationOption) Fail(ErrorKind::kUsage, "a table keeps its location");
  if (key != kFormatVersionOption) return UpdateProperties(option);
  return UpgradeFormat(static_cast<int>(std::clamp<int64_t>(GetInteger(option, key, 0), 0, INT32_MAX)));
}

Change ResetOption(const std::string& key) {
  if (key == kFormatVersionOption || key == kLocationOption) Fail(ErrorKind::kUsage, "{} cannot be reset", Quote(key));
  return key == kPartitioningOption ? SetPartitioning({}) : UpdateProperties({}, {key});
}

Change AlterationFromFlink(const JsonView& steps, const Schema& schema) {
  std::vector<ColumnEdit> edits;
  std::vector<Change> changes;
  for (const JsonView& step : steps.Items()) {
    const std::string_view op = step.Get("op").String();
    if (op == "set") {
      changes.push_back(SetOption(step.StringOrEmpty("name"), step.StringOrEmpty("value")));
    } else if (op == "reset") {
      changes.push_back(ResetOption(step.StringOrEmpty("name")));
    } else {
      edits.append_range(ColumnEditsOf(step, schema));
    }
  }
  changes.push_back(AlterColumns(std::move(edits)));
  return Transaction(std::move(changes));
}

}  // namespace

CALVE_JNI(void, Tables, alter, jlong table, jstring json) {
  Guarded(env, [&] {
    const JsonDocument steps(FromJava(env, json));
    Commit(*FromHandle<Table>(table),
           [&](Attempt& attempt) { AlterationFromFlink(steps.root(), attempt.metadata().schema())(attempt); });
  });
}

}  // namespace calve::jni
