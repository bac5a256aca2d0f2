// ADD, DROP and REPLACE PARTITION FIELD, and WRITE ORDERED BY.
#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.h"
#include "spec/ddl_tokens.h"
#include "sql/statements/alter/actions.h"
#include "sql/text/create_table.h"
#include "table/change/file_changes.h"
#include "table/change/replace_table.h"

namespace calve {
namespace {

struct PartitionEdit {
  std::optional<PartitionTerm> dropped;  // A bare name may also be the field's own.
  std::optional<PartitionTerm> added;
  std::string name;  // Of the added field; empty for the default.
};

// Its place among the fields that are not void.
size_t PlaceOfPartitionField(const TableMetadata& table, const PartitionTerm& term) {
  const Field* source = table.schema().FindField(std::string_view(term.column));
  size_t place = 0;
  for (const PartitionField& field : table.spec().fields) {
    if (field.transform.kind == TransformKind::kVoid) continue;
    if (source != nullptr && field.source_id == source->id && field.transform == term.transform) return place;
    if (term.transform.kind == TransformKind::kIdentity && field.name == term.column) return place;
    ++place;
  }
  const std::string present = DescribePartitioning(table.spec(), table.schema());
  Fail(ErrorKind::kUsage, "the table is not partitioned by {}{}", DescribePartitionTerm(term.transform, term.column),
       present.empty() ? "" : ", but by " + present);
}

void EditPartitioning(Attempt& attempt, const PartitionEdit& edit) {
  std::vector<PartitionTerm> terms = PartitionTermsOf(attempt.metadata());
  if (edit.dropped) {
    terms.erase(terms.begin() + static_cast<ptrdiff_t>(PlaceOfPartitionField(attempt.metadata(), *edit.dropped)));
  }
  if (edit.added) terms.push_back(*edit.added);
  SetPartitioning(std::move(terms))(attempt);
  if (!edit.added || edit.name.empty()) return;
  const TableMetadata& table = attempt.metadata();
  const Field* source = table.schema().FindField(std::string_view(edit.added->column));
  const auto field = std::ranges::find_if(table.spec().fields, [&](const PartitionField& candidate) {
    return candidate.source_id == source->id && candidate.transform == edit.added->transform;
  });
  RenamePartitionField(field->name, edit.name)(attempt);
}

// The distribution mode is for Spark's and Flink's writers, and is set as they would set it.
Change TakeWriteOrder(SqlTokens& tokens) {
  std::optional<std::vector<SortTerm>> order;
  std::string mode;
  bool by_partition = false;
  do {
    if (tokens.TakeWords({"DISTRIBUTED", "BY", "PARTITION"})) {
      by_partition = true;
    } else if (tokens.TakeIf("UNORDERED")) {
      order.emplace();
      mode = "none";
    } else {
      if (!tokens.TakeIf("LOCALLY")) mode = "range";
      if (!tokens.TakeWords({"ORDERED", "BY"})) {
        tokens.FailAt(tokens.Peek(), "expected ORDERED BY, UNORDERED or DISTRIBUTED BY PARTITION");
      }
      order = TakeSortTerms(tokens);
    }
  } while (!tokens.at_end());
  if (by_partition) mode = "hash";
  std::vector<Change> changes = {SetSortOrder(order.value_or(std::vector<SortTerm>()))};
  if (!mode.empty()) changes.push_back(UpdateProperties({{"write.distribution-mode", mode}}));
  return Transaction(std::move(changes));
}

}  // namespace

Change TakeLayoutAction(SqlTokens& tokens) {
  if (tokens.TakeIf("WRITE")) return TakeWriteOrder(tokens);
  PartitionEdit edit;
  const bool replaces = tokens.TakeWords({"REPLACE", "PARTITION", "FIELD"});
  if (replaces || tokens.TakeWords({"DROP", "PARTITION", "FIELD"})) edit.dropped = TakePartitionTerm(tokens);
  if (replaces) tokens.Expect("WITH");
  if (replaces || (!edit.dropped && tokens.TakeWords({"ADD", "PARTITION", "FIELD"}))) {
    edit.added = TakePartitionTerm(tokens);
    if (tokens.TakeIf("AS")) edit.name = tokens.TakeName("the field's name");
  }
  if (edit.added || edit.dropped) return [edit](Attempt& attempt) { EditPartitioning(attempt, edit); };
  if (tokens.Peek(1).Is("PARTITION") && (tokens.Peek(2).Is("(") || tokens.Peek(2).Is("IF"))) {
    tokens.FailAt(tokens.Peek(1), "Iceberg's partitions come and go with their rows. Use INSERT or DELETE");
  }
  return {};
}

}  // namespace calve
