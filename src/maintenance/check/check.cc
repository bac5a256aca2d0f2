#include "maintenance/check/check.h"

#include <algorithm>

#include "base/error.h"
#include "data/arrow_columns.h"
#include "maintenance/check/rules.h"
#include "table/table_keys.h"

namespace calve {
namespace {

std::vector<FieldId> KeyToCheck(const Table& table, const std::vector<std::string>& names) {
  const Schema& schema = table.metadata().schema();
  if (names.empty()) return schema.identifier_field_ids;
  std::vector<FieldId> key;
  for (const std::string& name : names) {
    const Field* field = schema.FindField(name);
    if (field == nullptr) Fail(ErrorKind::kUsage, "{} has no column {}", table.Label(), Quote(name));
    if (!CanTransform({}, field->type) || !FindColumnPath(schema, field->id)) {
      Fail(ErrorKind::kUsage, "column {} cannot be part of a key", Quote(name));
    }
    key.push_back(field->id);
  }
  return key;
}

// Expiry may have removed a snapshot, and then its files, since the table was loaded.
void ExcuseExpired(Table table, std::vector<Finding>& findings) {
  const auto may_be_expiry = [](const Finding& finding) {
    return finding.rule == kMissingFileRule && finding.snapshot_id;
  };
  if (std::ranges::none_of(findings, may_be_expiry)) return;
  const Table checked = table;
  table.Refresh();
  std::erase_if(findings, [&](const Finding& finding) {
    return may_be_expiry(finding) && checked.metadata().FindSnapshot(*finding.snapshot_id) != nullptr &&
           table.metadata().FindSnapshot(*finding.snapshot_id) == nullptr;
  });
}

}  // namespace

int64_t CheckReport::damage() const { return std::ranges::count(findings, true, &Finding::is_damage); }

CheckReport CheckTable(const Table& table, const CheckOptions& options) {
  const std::vector<FieldId> key = KeyToCheck(table, options.key);
  // The lack of a key is no damage to the table.
  if (!table.metadata().encryption_keys.empty()) RequireTableKeys(table.storage(), table.metadata());
  Findings findings;
  CheckReport report;
  CheckMetadata(table, findings);
  CheckSideFiles(table, findings);
  CheckSnapshots(table, options.deep, findings, report);
  if (options.deep && !key.empty()) CheckKeys(table, key, options.memory_limit, findings);
  report.findings = findings.Take();
  ExcuseExpired(table, report.findings);
  std::ranges::stable_sort(report.findings, [](const Finding& a, const Finding& b) {
    return std::tie(b.is_damage, a.file, a.rule) < std::tie(a.is_damage, b.file, b.rule);
  });
  return report;
}

}  // namespace calve
