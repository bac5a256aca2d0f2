#include <algorithm>
#include <array>

#include "base/error.h"
#include "maintenance/check/rules.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

void CheckListedCounts(const ManifestFile& manifest, const std::vector<ManifestEntry>& entries,
                       const Suspect& suspect) {
  std::array<Int128, 3> files{};
  std::array<Int128, 3> rows{};
  for (const ManifestEntry& entry : entries) {
    ++files.at(static_cast<size_t>(entry.status));
    rows.at(static_cast<size_t>(entry.status)) += entry.file.record_count;
  }
  const auto compare = [&](std::string_view name, std::optional<int64_t> listed, Int128 held) {
    if (!listed || *listed == held) return;
    suspect.Damage("manifest-counts", Format("the manifest list gives {} as {}, but it is {}", name, *listed, held));
  };
  compare("existing_files_count", manifest.existing_files, files[0]);
  compare("added_files_count", manifest.added_files, files[1]);
  compare("deleted_files_count", manifest.deleted_files, files[2]);
  compare("existing_rows_count", manifest.existing_rows, rows[0]);
  compare("added_rows_count", manifest.added_rows, rows[1]);
  compare("deleted_rows_count", manifest.deleted_rows, rows[2]);
}

// Whether a reader that trusts the summary would look for the value.
bool SummaryAdmits(const PartitionSummary& summary, const Type& type, const Value& value) {
  if (IsNull(value)) return summary.contains_null;
  if (IsNaN(value)) return summary.contains_nan.value_or(true);
  if (type.id == TypeId::kUuid || type.id == TypeId::kUnknown) return true;  // Engines disagree on the order.
  if (!summary.lower || !summary.upper) return false;
  return !IsBelowBound(value, FromBytes(type, *summary.lower)) && !IsBelowBound(FromBytes(type, *summary.upper), value);
}

void CheckPartitionSummaries(const TableMetadata& table, const ManifestFile& manifest,
                             const std::vector<ManifestEntry>& entries, const Suspect& suspect) {
  if (!manifest.partitions || manifest.partitions->empty()) return;
  const std::vector<Field> fields = table.PartitionTypeOf(table.SpecById(manifest.spec_id));
  if (manifest.partitions->size() != fields.size()) {
    Fail(ErrorKind::kInvalid, "the manifest list summarizes {} partition fields of {}", manifest.partitions->size(),
         fields.size());
  }
  for (size_t at = 0; at < fields.size(); ++at) {
    const auto outside = std::ranges::find_if(entries, [&](const ManifestEntry& entry) {
      return entry.is_live() && !SummaryAdmits((*manifest.partitions)[at], fields[at].type, entry.file.partition[at]);
    });
    if (outside == entries.end()) continue;
    suspect.Damage("partition-summary",
                   Format("the manifest list's range for {} leaves out {}, the value of {}", Quote(fields[at].name),
                          Quote(ToText(fields[at].type, outside->file.partition[at])), outside->file.location));
  }
}

void CheckEntryNumbers(const ManifestFile& manifest, const ManifestEntry& entry, const Suspect& suspect) {
  const SequenceNumber number = entry.sequence_number.value_or(0);
  const auto breach = [&](std::string_view relation, SequenceNumber other) {
    suspect.Damage("sequence-numbers",
                   Format("{} has sequence number {}, {}, {}", entry.file.location, number, relation, other));
  };
  if (number > manifest.sequence_number) breach("above the manifest's", manifest.sequence_number);
  if (number < manifest.min_sequence_number)
    breach("below the manifest's min_sequence_number", manifest.min_sequence_number);
  if (entry.file_sequence_number > manifest.sequence_number) {
    suspect.Damage("sequence-numbers",
                   Format("{} has file sequence number {}, above the manifest's, {}", entry.file.location,
                          *entry.file_sequence_number, manifest.sequence_number));
  }
}

void CheckEntryFile(const TableMetadata& table, const DataFile& file, const Suspect& suspect) {
  const auto breach = [&](std::string_view cause) {
    suspect.Damage("manifest-entry", Format("{} {}", file.location, cause));
  };
  if (file.record_count < 0) breach("has a negative record count");
  if (file.content != FileContent::kData && table.format_version < 2) breach("holds deletes, which need version 2");
  if (file.is_deletion_vector()) {
    if (table.format_version < 3) breach("holds a deletion vector, which needs version 3");
    const int64_t offset = file.content_offset.value_or(0);
    const int64_t size = file.content_size.value_or(0);
    if (offset < 0 || size < 0 || Int128{offset} + size > file.file_size) breach("ends before its deletion vector");
  }
  if (file.content == FileContent::kEqualityDeletes) {
    for (const FieldId id : file.equality_ids) {
      if (table.FindFieldInAnySchema(id) == nullptr) breach(Format("deletes by field id {}, which no schema has", id));
    }
  }
  if (!std::ranges::is_sorted(file.split_offsets)) breach("has split offsets that do not ascend");
  if (file.sort_order_id.value_or(0) != 0 &&
      !std::ranges::contains(table.sort_orders, *file.sort_order_id, &SortOrder::id)) {
    suspect.Warn("manifest-entry", Format("it names sort order {}, which the table lacks", *file.sort_order_id));
  }
}

}  // namespace

bool IsBelowBound(const Value& a, const Value& b) {
  if (a.index() != b.index()) return false;
  if (const double* number = std::get_if<double>(&a)) return *number < std::get<double>(b);
  return std::is_lt(Compare(a, b));
}

void CheckEntries(const TableMetadata& table, const ManifestFile& manifest, const std::vector<ManifestEntry>& entries,
                  const Suspect& suspect) {
  CheckListedCounts(manifest, entries, suspect);
  suspect.Try("partition-summary", [&] { CheckPartitionSummaries(table, manifest, entries, suspect); });
  const Snapshot* adder = table.FindSnapshot(manifest.added_snapshot_id);
  const bool added_in_v3 = adder != nullptr && adder->first_row_id && table.format_version >= 3;
  for (const ManifestEntry& entry : entries) {
    if (!entry.is_live()) continue;
    const DataFile& file = entry.file;
    CheckEntryNumbers(manifest, entry, suspect);
    CheckEntryFile(table, file, suspect);
    if (added_in_v3 && entry.status == EntryStatus::kAdded && file.content == FileContent::kPositionDeletes &&
        !file.is_deletion_vector()) {
      suspect.Warn("manifest-entry", Format("{} is a new position delete file in a version 3 table", file.location));
    }
  }
}

}  // namespace calve
