#include "table/change/table_changes.h"

#include <ranges>
#include <utility>

#include "base/error.h"
#include "data/fanout_writer.h"
#include "spec/name_mapping.h"
#include "table/change/definition/schema_rules.h"
#include "table/commit/carried_progress.h"

namespace calve {
namespace {

void CheckStagedProperties(const Attempt& attempt) {
  const Properties& properties = attempt.metadata().properties;
  CheckWriteProperties(properties);
  CommitRetryPolicy(attempt.Preview());
  NameMappingFromJson(GetString(properties, kNameMappingProperty, "[]"));
}

void RefuseProgressProperty(std::string_view key) {
  if (!key.starts_with(kProgressKey)) return;
  Fail(ErrorKind::kUsage, "the property {} records streams' positions. `calve stream reset` changes them", Quote(key));
}

}  // namespace

Change CreateTable(TableDefinition definition) {
  return [definition = std::move(definition)](Attempt& attempt) {
    attempt.StageCreation(definition, attempt.table().NewUuid());
    CheckNewColumns({}, definition.schema, attempt.metadata().specs);
    CheckStagedProperties(attempt);
  };
}

Change UpdateProperties(Properties set, std::vector<std::string> removed) {
  return [set = std::move(set), removed = std::move(removed)](Attempt& attempt) {
    for (const std::string& key : set | std::views::keys) RefuseProgressProperty(key);
    for (const std::string& key : removed) {
      RefuseProgressProperty(key);
      if (set.contains(key)) Fail(ErrorKind::kUsage, "the property {} cannot be both set and removed", Quote(key));
    }
    if (!set.empty()) attempt.Stage({update::SetProperties{set}});
    if (!removed.empty()) attempt.Stage({update::RemoveProperties{removed}});
    CheckStagedProperties(attempt);
  };
}

Change UpgradeFormat(int format_version) {
  return [format_version](Attempt& attempt) {
    if (format_version == attempt.metadata().format_version) return;
    attempt.Stage({update::UpgradeFormatVersion{format_version}});
  };
}

Change SetSortOrder(std::vector<SortTerm> terms) {
  return [terms = std::move(terms)](Attempt& attempt) {
    SortOrder order;
    for (const SortTerm& sort : terms) {
      order.fields.push_back({.source_id = RequireColumn(attempt.metadata().schema(), sort.term.column).id,
                              .transform = sort.term.transform,
                              .ascending = sort.ascending,
                              .nulls_first = sort.nulls_first});
    }
    if (order.fields == attempt.metadata().sort_order().fields) return;
    attempt.Stage({update::AddSortOrder{std::move(order)}, update::SetDefaultSortOrder{}});
  };
}

}  // namespace calve
