#include "spec/foreign_updates.h"

#include <algorithm>
#include <functional>

#include "base/error.h"
#include "spec/codec/json.h"

namespace calve {
namespace {

struct ForeignUpdateApplier {
  void operator()(const update::RemoveSchemas& change) const {
    if (std::ranges::contains(change.ids, table->current_schema_id)) {
      Fail(ErrorKind::kInvalid, "schema {} is the current one, and cannot be removed", table->current_schema_id);
    }
    std::erase_if(table->schemas, [&](const auto& schema) { return std::ranges::contains(change.ids, schema->id); });
  }

  void operator()(const update::RemoveSpecs& change) const {
    if (std::ranges::contains(change.ids, table->default_spec_id)) {
      Fail(ErrorKind::kInvalid, "partition spec {} is the default one, and cannot be removed", table->default_spec_id);
    }
    std::erase_if(table->specs, [&](const PartitionSpec& spec) { return std::ranges::contains(change.ids, spec.id); });
  }

  void operator()(const update::SetPartitionStatistics& change) const {
    (*this)(update::RemovePartitionStatistics{change.file.snapshot_id});
    table->partition_statistics.push_back(change.file);
  }

  void operator()(const update::RemovePartitionStatistics& change) const {
    std::erase_if(table->partition_statistics,
                  [&](const auto& file) { return file.snapshot_id == change.snapshot_id; });
  }

  TableMetadata* table;
};

}  // namespace

std::optional<ForeignUpdate> ReadForeignUpdateJson(const JsonView& json) {
  const std::string_view action = json.Get("action").String();
  const auto ids = [&](std::string_view key) {
    json.Get(key);
    return ReadArrayMember(json, key, std::mem_fn(&JsonView::Int));
  };
  if (action == "remove-schemas") return update::RemoveSchemas{ids("schema-ids")};
  if (action == "remove-partition-specs") return update::RemoveSpecs{ids("spec-ids")};
  if (action == "set-partition-statistics") {
    return update::SetPartitionStatistics{ReadPartitionStatisticsJson(json.Get("partition-statistics"))};
  }
  if (action == "remove-partition-statistics") return update::RemovePartitionStatistics{json.Get("snapshot-id").Id()};
  return std::nullopt;
}

void ApplyForeignUpdates(TableMetadata& table, std::span<const ForeignUpdate> updates) {
  for (const ForeignUpdate& change : updates) std::visit(ForeignUpdateApplier{&table}, change);
}

}  // namespace calve
