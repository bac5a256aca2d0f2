#include "table/scan.h"

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <deque>
#include <limits>
#include <ranges>

#include "base/error.h"
#include "data/file_reader.h"
#include "table/snapshot_files.h"

namespace calve {
namespace {

Schema Project(const Table& table, const std::vector<std::string>& columns) {
  const Schema& schema = table.metadata().schema();
  if (columns.empty()) return schema;
  Schema projection{.id = schema.id};
  for (const std::string& name : columns) {
    const Field* field = schema.FindField(name);
    if (field == nullptr) {
      std::vector<std::string> names;
      names.reserve(schema.fields.size());
      for (const Field& column : schema.fields) names.push_back(column.name);
      Fail(ErrorKind::kUsage, "{} has no column {}. It has: {}", table.Label(), Quote(name), Join(names, ", "));
    }
    const FieldId top = schema.PathTo(field->id).front()->id;
    if (projection.FindField(top) != nullptr) continue;
    std::vector<FieldId> wanted;
    for (const std::string& other : columns) {
      const Field* found = schema.FindField(other);
      if (found != nullptr && schema.PathTo(found->id).front()->id == top) wanted.push_back(found->id);
    }
    projection.fields.push_back(SelectFields(schema, wanted).fields.front());
  }
  return projection;
}

// Oldest first.
std::vector<DataFile> LiveFiles(const Table& table) {
  std::vector<DataFile> files;
  const Snapshot* snapshot = table.metadata().Head();
  if (snapshot == nullptr) return files;
  for (const ManifestFile& manifest : LoadManifestList(table.storage(), *snapshot) | std::views::reverse) {
    const auto visit = [&](ManifestEntry& entry) {
      if (!entry.is_live()) return;
      if (entry.file.content != FileContent::kData) {
        Fail(ErrorKind::kInvalid, "{} has delete files, which Calve cannot apply", table.Label());
      }
      files.push_back(std::move(entry.file));
    };
    LoadManifest(table.storage(), table.metadata(), manifest, visit, {.metric_fields = std::vector<FieldId>()});
  }
  return files;
}

ReadRequest RequestFor(const TableMetadata& table, const DataFile& file, ReadRequest request) {
  const PartitionSpec& spec = table.SpecById(file.spec_id);
  for (const auto& [field, value] : std::views::zip(spec.fields, file.partition)) {
    if (field.transform.kind == TransformKind::kIdentity) request.constants[field.source_id] = value;
  }
  return request;
}

// Reads a file in the background, a bounded run of batches at a time.
class ReadAhead {
 public:
  ReadAhead(const Table& table, const DataFile& file, ReadRequest request)
      : table_(table), file_(file), request_(std::move(request)) {
    Start();
  }

  // Empty at the end of the file.
  std::vector<Batch> Take() {
    if (!task_) return {};
    std::exchange(task_, nullptr)->Join();
    std::vector<Batch> run = std::exchange(run_, {});
    if (reader_) Start();
    return run;
  }

 private:
  void Start() {
    task_ = table_.runtime().executor->Spawn([this] {
      if (!reader_) reader_ = OpenFileReader(table_.storage(), file_, request_);
      for (int64_t bytes = 0; bytes < int64_t{16} << 20;) {
        std::optional<FileBatch> batch = reader_->Next();
        if (!batch) return reader_.reset();
        bytes += arrow::util::TotalBufferSize(*batch->rows) + batch->rows->num_rows();
        run_.push_back(std::move(batch->rows));
      }
    });
  }

  const Table& table_;
  const DataFile& file_;
  ReadRequest request_;
  std::unique_ptr<FileReader> reader_;
  std::vector<Batch> run_;
  std::unique_ptr<Task> task_;  // Last, so that it ends before what it uses.
};

}  // namespace

Scan::Scan(Table table, ScanOptions options)
    : table_(std::move(table)), options_(std::move(options)), projection_(Project(table_, options_.columns)) {}

void Scan::Read(const std::function<void(const Batch&)>& consume) const {
  ReadRequest request{.projection = projection_};
  if (const std::string mapping = GetString(table_.metadata().properties, kNameMappingProperty); !mapping.empty()) {
    request.name_mapping = std::make_shared<NameMapping>(NameMappingFromJson(mapping));
  }
  const std::vector<DataFile> files = LiveFiles(table_);
  int64_t left = options_.limit.value_or(std::numeric_limits<int64_t>::max());
  std::deque<ReadAhead> window;
  for (auto next = files.begin(); left > 0 && (next != files.end() || !window.empty());) {
    for (; next != files.end() && std::ssize(window) < table_.runtime().executor->concurrency(); ++next) {
      window.emplace_back(table_, *next, RequestFor(table_.metadata(), *next, request));
    }
    const std::vector<Batch> run = window.front().Take();
    if (run.empty()) window.pop_front();
    for (const Batch& batch : run) {
      if (left <= 0) return;
      consume(batch->num_rows() > left ? batch->Slice(0, left) : batch);
      left -= batch->num_rows();
    }
  }
}

int64_t Scan::Count() const {
  int64_t count = 0;
  for (const DataFile& file : LiveFiles(table_)) count += file.record_count;
  return std::min(count, options_.limit.value_or(count));
}

}  // namespace calve
