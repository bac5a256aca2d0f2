#include "table/changelog/file_diff.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <string>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "table/scan/delete_index.h"
#include "table/scan/whole_list.h"
#include "table/snapshot_files.h"

namespace calve {
namespace {

constexpr int64_t kManifestCacheBytes = int64_t{64} << 20;

// Each list is in the order of the side that it comes from; `kept` in that of the second.
template <typename T>
struct Difference {
  std::vector<T> gone;
  std::vector<T> kept;
  std::vector<T> fresh;
};

// A table may list one file twice, and then holds its rows twice, so copies are counted.
template <typename T, typename Name>
Difference<T> DifferenceOf(std::vector<T> before, std::vector<T> after, const Name& name_of) {
  std::unordered_map<std::string, int64_t> unmatched;
  for (const T& item : before) ++unmatched[name_of(item)];
  Difference<T> result;
  for (T& item : after) {
    const auto match = unmatched.find(name_of(item));
    const bool is_kept = match != unmatched.end() && match->second-- > 0;
    (is_kept ? result.kept : result.fresh).push_back(std::move(item));
  }
  for (T& item : before) {
    if (unmatched.at(name_of(item))-- > 0) result.gone.push_back(std::move(item));
  }
  return result;
}

// With what its entries inherit.
std::string IdentityOfManifest(const ManifestFile& manifest) {
  return Format("{} {} {}", manifest.sequence_number, manifest.first_row_id.value_or(-1), manifest.location);
}

std::string IdentityOfEntry(const DeleteIndex::Delete& entry) {
  return Format("{} {} {}", entry->sequence_number.value_or(0), entry->file.content_offset.value_or(0),
                entry->file.location);
}

bool SummariesAdmit(const ManifestFile& manifest, const std::vector<Field>& fields, const Partition& partition) {
  if (!manifest.partitions || manifest.partitions->size() != fields.size()) return true;
  return std::ranges::all_of(std::views::zip(*manifest.partitions, fields, partition), [](const auto& column) {
    const auto& [summary, field, value] = column;
    if (IsNull(value) || std::holds_alternative<double>(value)) return true;
    const ColumnRange range = RangeBetween(field.type, summary.lower, summary.upper);
    if (range.lower.index() == value.index() && Compare(value, range.lower) < 0) return false;
    return range.upper.index() != value.index() || Compare(value, range.upper) <= 0;
  });
}

}  // namespace

class FileDiffer::Comparison {
 public:
  Comparison(FileDiffer& owner, const Table& table, const Snapshot* from, const Snapshot& to)
      : owner_(&owner), table_(&table), before_(ListOf(from)), after_(ListOf(&to)) {}

  std::vector<ChangedFile> Run() {
    const auto delete_manifests = DifferenceOf(before_.deletes, after_.deletes, IdentityOfManifest);
    const auto deletes = DifferenceOf(Load(delete_manifests.gone), Load(delete_manifests.fresh), IdentityOfEntry);
    const DeleteIndex lifted(table_->metadata(), deletes.gone);
    const DeleteIndex imposed(table_->metadata(), deletes.fresh);
    key_fields_ = imposed.key_fields();

    auto manifests = DifferenceOf(before_.data, after_.data, IdentityOfManifest);
    auto files = DifferenceOf(Load(manifests.gone), Load(manifests.fresh), IdentityOfEntry);
    const auto is_untouched = [&](const auto& file) { return lifted.For(*file).empty() && imposed.For(*file).empty(); };
    std::erase_if(files.kept, is_untouched);
    const Entries scopes = NewestOfEachScope(deletes);
    for (const ManifestFile& manifest : manifests.kept) {
      if (!MayBeTouched(manifest, scopes)) continue;
      std::ranges::remove_copy_if(Load({manifest}), std::back_inserter(files.kept), is_untouched);
    }
    return WithDeletes(files);
  }

 private:
  struct Manifests {
    std::vector<ManifestFile> data;  // Oldest first.
    std::vector<ManifestFile> deletes;
  };

  Manifests ListOf(const Snapshot* snapshot) const {
    Manifests list;
    if (snapshot == nullptr) return list;
    for (ManifestFile& manifest : LoadWholeManifestList(*table_, *snapshot) | std::views::reverse) {
      (manifest.content == ManifestContent::kData ? list.data : list.deletes).push_back(std::move(manifest));
    }
    return list;
  }

  Entries Load(const std::vector<ManifestFile>& manifests) const {
    Entries all;
    for (const ManifestFile& manifest : manifests) {
      ManifestReadOptions options;
      // Partition values are widened to the types of the table's present schema.
      std::string name = Format("{} {}", table_->metadata().current_schema_id, IdentityOfManifest(manifest));
      if (manifest.content == ManifestContent::kData) {
        options.metric_fields = key_fields_;
        for (const FieldId id : key_fields_) name += Format(" {}", id);
      }
      const auto cached = owner_->manifests_.Get(name);
      if (!*cached) {
        *cached = Read(manifest, options);
        constexpr int64_t kEntryBytes = 800;
        owner_->manifests_.Charge(name, (std::ssize(**cached) + 1) * kEntryBytes);
      }
      all.append_range(**cached);
    }
    return all;
  }

  Entries Read(const ManifestFile& manifest, const ManifestReadOptions& options) const {
    Entries live;
    const auto keep = [&](ManifestEntry& entry) {
      if (entry.is_live()) live.push_back(std::make_shared<ManifestEntry>(std::move(entry)));
    };
    LoadManifest(table_->storage(), table_->metadata(), manifest, keep, options);
    RequireListedFiles(manifest, std::ssize(live));
    return live;
  }

  static Entries NewestOfEachScope(const Difference<DeleteIndex::Delete>& deletes) {
    std::map<std::string, DeleteIndex::Delete> newest;
    for (const Entries* side : {&deletes.gone, &deletes.fresh}) {
      for (const auto& entry : *side) {
        auto& known = newest[PartitionScope(entry->file)];
        if (!known || known->sequence_number < entry->sequence_number) known = entry;
      }
    }
    return newest | std::views::values | std::ranges::to<Entries>();
  }

  bool MayBeTouched(const ManifestFile& manifest, const Entries& deletes) const {
    if (deletes.empty()) return false;
    const TableMetadata& metadata = table_->metadata();
    const std::vector<Field> fields = metadata.PartitionTypeOf(metadata.SpecById(manifest.spec_id));
    return std::ranges::any_of(deletes, [&](const auto& entry) {
      const DataFile& file = entry->file;
      if (entry->sequence_number.value_or(0) < manifest.min_sequence_number) return false;
      return metadata.SpecById(file.spec_id).is_unpartitioned() ||
             (file.spec_id == manifest.spec_id && SummariesAdmit(manifest, fields, file.partition));
    });
  }

  // A delete applies to no file that is newer, so an append reads no manifest of deletes.
  DeleteIndex IndexFor(std::vector<ManifestFile> manifests, const Entries& own, const Entries& shared) const {
    SequenceNumber oldest = INT64_MAX;
    for (const Entries* files : {&own, &shared}) {
      for (const auto& file : *files) oldest = std::min(oldest, file->sequence_number.value_or(0));
    }
    std::erase_if(manifests, [&](const ManifestFile& manifest) { return manifest.sequence_number < oldest; });
    return {table_->metadata(), Load(manifests)};
  }

  std::vector<ChangedFile> WithDeletes(const Difference<DeleteIndex::Delete>& files) const {
    const DeleteIndex before = IndexFor(before_.deletes, files.gone, files.kept);
    const DeleteIndex after = IndexFor(after_.deletes, files.fresh, files.kept);
    const auto task = [](const DeleteIndex& index, const auto& file) {
      return FileTask{.data = *file, .deletes = index.For(*file)};
    };
    std::vector<ChangedFile> changed;
    changed.reserve(files.gone.size() + files.kept.size() + files.fresh.size());
    for (const auto& file : files.gone) changed.push_back({.before = task(before, file)});
    for (const auto& file : files.kept) changed.push_back({.before = task(before, file), .after = task(after, file)});
    for (const auto& file : files.fresh) changed.push_back({.after = task(after, file)});
    std::ranges::stable_sort(changed, {}, [](const ChangedFile& file) {
      return (file.after ? file.after : file.before)->data.sequence_number.value_or(0);
    });
    return changed;
  }

  FileDiffer* owner_;
  const Table* table_;
  Manifests before_;
  Manifests after_;
  std::vector<FieldId> key_fields_;  // Whose metrics let the new equality deletes pass over a file.
};

FileDiffer::FileDiffer() : manifests_(kManifestCacheBytes) {}

std::vector<ChangedFile> FileDiffer::Diff(const Table& table, const Snapshot* from, const Snapshot& to) {
  return Comparison(*this, table, from, to).Run();
}

}  // namespace calve
