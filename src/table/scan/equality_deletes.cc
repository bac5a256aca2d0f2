#include "table/scan/equality_deletes.h"

#include <ankerl/unordered_dense.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <cstring>
#include <memory_resource>
#include <ranges>
#include <shared_mutex>
#include <unordered_set>

#include "base/error.h"
#include "data/row_keys.h"
#include "table/scan/delete_index.h"
#include "table/scan/read_schema.h"

namespace calve {
namespace {

constexpr int64_t kEqualityCacheBytes = int64_t{256} << 20;

// A delete file that lacks a key column is damaged: it must not read as nulls or defaults.
void DemandKeyColumns(std::vector<Field>& fields) {
  for (Field& field : fields) {
    field.required = field.type.id != TypeId::kUnknown;
    field.initial_default = {};
    DemandKeyColumns(field.type.fields);
  }
}

}  // namespace

class EqualityDeletes::Keys {
 public:
  // Reads the file unless it is already here, and returns about how much memory that took.
  int64_t Add(const ManifestEntry& deletes, const std::vector<FieldId>& key, const Schema& schema,
              const EqualityDeletes& owner) {
    const std::scoped_lock loading(loading_);
    const SequenceNumber sequence_number = deletes.sequence_number.value_or(0);
    std::string name = Format("{}/{}", sequence_number, deletes.file.location);
    if (files_.contains(name)) return 0;
    ReadRequest request{.projection = SelectFields(schema, key),
                        .constants = IdentityConstants(owner.table_->metadata(), deletes.file),
                        .name_mapping = owner.name_mapping_};
    DemandKeyColumns(request.projection.fields);
    const auto reader = OpenFileReader(owner.table_->storage(), deletes.file, request);
    int64_t bytes = 0;
    while (const std::optional<FileBatch> batch = reader->Next()) {
      const RowKeys keys(request.projection, key, *batch->rows);
      const std::scoped_lock writing(mutex_);
      for (int64_t row = 0; row < batch->rows->num_rows(); ++row) bytes += Insert(keys[row], sequence_number);
    }
    files_.insert(std::move(name));
    return bytes;
  }

  void Apply(const RowKeys& keys, SequenceNumber data_sequence_number, std::span<uint8_t> keep) {
    const std::shared_lock reading(mutex_);
    for (int64_t row = 0; row < std::ssize(keep); ++row) {
      if (keep[row] == 0) continue;
      const auto found = newest_.find(keys[row]);
      if (found != newest_.end() && found->second > data_sequence_number) keep[row] = 0;
    }
  }

 private:
  int64_t Insert(std::string_view key, SequenceNumber sequence_number) {
    if (const auto found = newest_.find(key); found != newest_.end()) {
      found->second = std::max(found->second, sequence_number);
      return 0;
    }
    auto* copy = static_cast<char*>(key_bytes_.allocate(key.size(), 1));
    std::ranges::copy(key, copy);
    newest_.emplace(std::string_view(copy, key.size()), sequence_number);
    constexpr int64_t kEntryBytes = 48;
    return std::ssize(key) + kEntryBytes;
  }

  std::mutex loading_;  // Guards `files_`.
  std::unordered_set<std::string> files_;
  std::shared_mutex mutex_;
  std::pmr::monotonic_buffer_resource key_bytes_;
  ankerl::unordered_dense::map<std::string_view, SequenceNumber> newest_;
};

EqualityDeletes::EqualityDeletes(const Table& table, std::shared_ptr<const NameMapping> name_mapping)
    : table_(&table), name_mapping_(std::move(name_mapping)), keys_(kEqualityCacheBytes) {}

EqualityDeletes::~EqualityDeletes() = default;

std::vector<EqualityDeletes::Filter> EqualityDeletes::For(const FileTask& task, Schema& schema) {
  struct Group {
    std::vector<FieldId> key;
    std::shared_ptr<Keys> keys;
  };
  std::map<std::string, Group> groups;
  for (const auto& entry : task.deletes) {
    const DataFile& file = entry->file;
    if (file.content != FileContent::kEqualityDeletes) continue;
    std::vector<FieldId> key = file.equality_ids;
    std::ranges::sort(key);
    std::string name;
    try {
      for (const FieldId id : key) {
        AddColumnToRead(schema, table_->metadata(), id);
        const Type& type = schema.FindField(id)->type;
        if (type.is_nested()) Fail(ErrorKind::kInvalid, "column {} is not a primitive", id);
        // One data file may be read with the key as a date, and the next with the timestamp that it became.
        name += Format("{}:{},", id, ToString(type.id));
      }
    } catch (const Error& error) {
      throw error.At(Format("cannot apply the equality deletes in {}", file.location));
    }
    name += ' ' + PartitionScope(file);
    Group& group = groups[name];
    if (!group.keys) group = {.key = key, .keys = keys_.Get(name)};
    keys_.Charge(name, group.keys->Add(*entry, key, schema, *this));
  }
  std::vector<Filter> filters;
  filters.reserve(groups.size());
  for (const Group& group : std::views::values(groups)) {
    filters.emplace_back([group, schema, written = task.data.sequence_number.value_or(0)](
                             const arrow::RecordBatch& rows, std::span<uint8_t> keep) {
      group.keys->Apply(RowKeys(schema, group.key, rows), written, keep);
    });
  }
  return filters;
}

}  // namespace calve
