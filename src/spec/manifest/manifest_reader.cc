#include <algorithm>
#include <utility>

#include "avro/container.h"
#include "base/error.h"
#include "spec/manifest.h"
#include "spec/manifest/entry_rules.h"
#include "spec/manifest/layout.h"
#include "spec/manifest/metrics_reader.h"
#include "spec/manifest/read_plan.h"

namespace calve {
namespace {

// A void field is null whatever type the file gives it.
std::vector<Field> PartitionTypeToRead(const TableMetadata& table, const PartitionSpec& spec) {
  std::vector<Field> fields = table.PartitionTypeOf(spec);
  for (size_t i = 0; i < fields.size(); ++i) {
    if (spec.fields[i].transform.kind == TransformKind::kVoid) fields[i].type = Primitive(TypeId::kUnknown);
  }
  return fields;
}

// Decodes the entries of one manifest, one after another, into the same buffers.
class EntryReader {
 public:
  EntryReader(const avro::Node& record, const ManifestFile& manifest, std::vector<Field> partition_type,
              const ManifestReadOptions& options)
      : manifest_(&manifest),
        partition_size_(partition_type.size()),
        fields_(manifest_layout::EntryFields(manifest_layout::kAnyVersion, std::move(partition_type))),
        plan_(PlanRecord(record, fields_)),
        is_v1_(plan_.Find(manifest_layout::kSequenceNumber) == nullptr),
        metrics_(options.metric_fields),
        next_row_id_(manifest.first_row_id) {
    if (partition_size_ != 0 && plan_.Find(manifest_layout::kDataFile)->Find(manifest_layout::kPartition) == nullptr) {
      Fail(ErrorKind::kInvalid, "the entries have no partition");
    }
  }

  ManifestEntry& Read(avro::Decoder& in) {
    Reset();
    ReadPlannedFields(in, plan_, [&](const ReadStep& step) { ReadEntryField(in, step); });
    metrics_.MoveTo(entry_.file.metrics);
    ValidateManifestedFile(entry_.file, manifest_->content);
    InheritNumbers();
    InheritFirstRowId();
    return entry_;
  }

 private:
  void Reset() {
    entry_.snapshot_id = entry_.sequence_number = entry_.file_sequence_number = std::nullopt;
    DataFile& file = entry_.file;
    file.content = FileContent::kData;
    file.spec_id = manifest_->spec_id;
    file.partition.clear();
    file.partition.resize(partition_size_);
    file.key_metadata.clear();
    file.split_offsets.clear();
    file.equality_ids.clear();
    file.referenced_data_file.clear();
    file.sort_order_id.reset();
    file.first_row_id = file.content_offset = file.content_size = std::nullopt;
  }

  void ReadEntryField(avro::Decoder& in, const ReadStep& step) {
    using namespace manifest_layout;
    switch (step.id) {
      case kStatus:
        entry_.status = ReadEnum(in, step, EntryStatus::kDeleted);
        break;
      case kSnapshotId:
        entry_.snapshot_id = in.Long();
        break;
      case kSequenceNumber:
        entry_.sequence_number = ReadNonNegative(in, step);
        break;
      case kFileSequenceNumber:
        entry_.file_sequence_number = ReadNonNegative(in, step);
        break;
      default:
        ReadPlannedFields(in, step, [&](const ReadStep& inner) { ReadFileField(in, inner); });
    }
  }

  void ReadFileField(avro::Decoder& in, const ReadStep& step) {
    using namespace manifest_layout;
    DataFile& file = entry_.file;
    // clang-format off
    switch (step.id) {
      case kContent: file.content = ReadEnum(in, step, FileContent::kEqualityDeletes); break;
      case kFilePath: file.location = in.Bytes(); break;
      case kFileFormat: file.format = ReadFormat(in); break;
      case kPartition: ReadPartition(in, step); break;
      case kRecordCount: file.record_count = ReadNonNegative(in, step); break;
      case kFileSize: file.file_size = ReadNonNegative(in, step); break;
      case kColumnSizes: metrics_.ReadCounts(in, step, MetricsReader::kSize); break;
      case kValueCounts: metrics_.ReadCounts(in, step, MetricsReader::kValues); break;
      case kNullCounts: metrics_.ReadCounts(in, step, MetricsReader::kNulls); break;
      case kNanCounts: metrics_.ReadCounts(in, step, MetricsReader::kNans); break;
      case kLowerBounds: metrics_.ReadBounds(in, step, MetricsReader::kLower); break;
      case kUpperBounds: metrics_.ReadBounds(in, step, MetricsReader::kUpper); break;
      case kKeyMetadata: file.key_metadata = in.Bytes(); break;
      case kSplitOffsets: ReadNumbers(in, step, file.split_offsets); break;
      case kEqualityIds: ReadNumbers(in, step, file.equality_ids); break;
      case kSortOrderId: file.sort_order_id = in.Int(); break;
      case kFirstRowId: file.first_row_id = ReadNonNegative(in, step); break;
      case kReferencedDataFile: file.referenced_data_file = in.Bytes(); break;
      case kContentOffset: file.content_offset = ReadNonNegative(in, step); break;
      case kContentSize: file.content_size = ReadNonNegative(in, step); break;
      default: in.Skip(*step.type);
    }
    // clang-format on
  }

  static FileFormat ReadFormat(avro::Decoder& in) {
    const std::string_view name = in.Bytes();
    const std::optional<FileFormat> format = ParseFileFormat(name);
    if (!format) Fail(ErrorKind::kInvalid, "the file format {} is not supported", Quote(name));
    return *format;
  }

  template <typename Number>
  static void ReadNumbers(avro::Decoder& in, const ReadStep& list, std::vector<Number>& numbers) {
    in.ForEachItem([&] {
      list.children[0].Present(in);
      numbers.push_back(sizeof(Number) == sizeof(int32_t) ? in.Int() : in.Long());
    });
  }

  void ReadPartition(avro::Decoder& in, const ReadStep& tuple) {
    const Field* first = tuple.field->type.fields.data();
    ReadPlannedFields(in, tuple, [&](const ReadStep& step) {
      entry_.file.partition[step.field - first] = ReadPlannedValue(in, step);
    });
  }

  void InheritNumbers() {
    if (!entry_.snapshot_id) entry_.snapshot_id = manifest_->added_snapshot_id;
    std::optional<SequenceNumber> inherited;
    if (entry_.status == EntryStatus::kAdded) {
      if (is_committed()) inherited = manifest_->sequence_number;
    } else if (is_v1_ || manifest_->sequence_number == 0) {
      inherited = 0;
    }
    if (!entry_.sequence_number) entry_.sequence_number = inherited;
    if (!entry_.file_sequence_number) entry_.file_sequence_number = inherited;
    if (!entry_.sequence_number && entry_.status == EntryStatus::kExisting) {
      Fail(ErrorKind::kInvalid, "the existing file {} has no sequence number", Quote(entry_.file.location));
    }
  }

  // A manifest that is not committed has no first row id yet, but the files that it carries over keep theirs.
  void InheritFirstRowId() {
    DataFile& file = entry_.file;
    if (!next_row_id_) {
      if (is_committed()) file.first_row_id.reset();
    } else if (entry_.is_live() && !file.first_row_id && file.content == FileContent::kData) {
      file.first_row_id = next_row_id_;
      if (__builtin_add_overflow(*file.first_row_id, file.record_count, &*next_row_id_)) {
        Fail(ErrorKind::kInvalid, "the row ids of {} overflow", Quote(file.location));
      }
    }
  }

  bool is_committed() const { return manifest_->sequence_number != kUnassignedSequenceNumber; }

  const ManifestFile* manifest_;
  size_t partition_size_;
  std::vector<Field> fields_;
  ReadStep plan_;
  bool is_v1_;
  MetricsReader metrics_;
  std::optional<int64_t> next_row_id_;
  ManifestEntry entry_;
};

// Avro itself cannot tell a file that was cut between blocks.
void CheckNoEntryLost(int64_t bytes, int64_t entries, const ManifestFile& manifest) {
  const int64_t listed = int64_t{manifest.added_files.value_or(0)} + manifest.existing_files.value_or(0) +
                         manifest.deleted_files.value_or(0);
  if (bytes < manifest.length && entries < listed) {
    Fail(ErrorKind::kInvalid, "the file is cut short: it holds {} of its {} entries", entries, listed);
  }
}

Error ManifestFault(const Error& cause, std::string_view location) {
  return cause.At(Format("cannot read manifest {}", location));
}

}  // namespace

void ReadManifest(std::string_view bytes, const ManifestFile& manifest, const TableMetadata& table,
                  const std::function<void(ManifestEntry&)>& visit, const ManifestReadOptions& options) {
  bool visiting = false;  // The visitor's own errors are no fault of the manifest.
  try {
    avro::ContainerReader file(bytes);
    EntryReader reader(file.schema().root(), manifest, PartitionTypeToRead(table, table.SpecById(manifest.spec_id)),
                       options);
    int64_t entries = 0;
    file.ForEachRecord([&](avro::Decoder& in) {
      ManifestEntry& entry = reader.Read(in);
      ++entries;
      visiting = true;
      visit(entry);
      visiting = false;
    });
    CheckNoEntryLost(std::ssize(bytes), entries, manifest);
  } catch (const Error& error) {
    if (visiting) throw;
    throw ManifestFault(error, manifest.location);
  }
}

ManifestFile DescribeInlineManifest(std::string_view bytes, std::string location, SnapshotId snapshot_id) {
  ManifestFile manifest{.location = std::move(location),
                        .length = std::ssize(bytes),
                        .sequence_number = 0,
                        .min_sequence_number = 0,
                        .added_snapshot_id = snapshot_id};
  try {
    const int64_t spec_id = GetInteger(avro::ContainerReader(bytes).metadata(), "partition-spec-id", 0);
    if (!std::in_range<int32_t>(spec_id)) Fail(ErrorKind::kInvalid, "partition-spec-id cannot be {}", spec_id);
    manifest.spec_id = static_cast<int32_t>(spec_id);
  } catch (const Error& error) {
    throw ManifestFault(error, manifest.location);
  }
  return manifest;
}

}  // namespace calve
