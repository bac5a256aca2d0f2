#include <limits>
#include <utility>

#include "avro/container.h"
#include "base/error.h"
#include "spec/codec/avro_schema.h"
#include "spec/manifest.h"
#include "spec/manifest/encode.h"
#include "spec/manifest/layout.h"
#include "spec/manifest/read_plan.h"

namespace calve {
namespace {

// An Avro file cut between two blocks still parses, and nothing records a list's length. So ours say how long they are.
constexpr const char* kManifestCountKey = "calve.manifest-count";

void RequireWholeList(const avro::Metadata& header, int64_t found) {
  const int64_t written = GetInteger(header, kManifestCountKey, 0);
  if (found < written) Fail(ErrorKind::kInvalid, "it is cut short: it holds {} of its {} manifests", found, written);
}

avro::Metadata ListHeader(int version, const Snapshot& snapshot, size_t manifests) {
  avro::Metadata header = {{"snapshot-id", std::to_string(snapshot.id)},
                           {"parent-snapshot-id", snapshot.parent_id ? std::to_string(*snapshot.parent_id) : "null"},
                           {"format-version", std::to_string(version)},
                           {kManifestCountKey, std::to_string(manifests)}};
  if (version >= 2) header["sequence-number"] = std::to_string(snapshot.sequence_number);
  if (version >= 3 && snapshot.first_row_id) header["first-row-id"] = std::to_string(*snapshot.first_row_id);
  return header;
}

void EncodeSummaries(avro::Encoder& out, const std::vector<PartitionSummary>& summaries) {
  out.BeginItems(std::ssize(summaries));
  for (const PartitionSummary& summary : summaries) {
    out.Boolean(summary.contains_null);
    if (out.Present(summary.contains_nan.has_value())) out.Boolean(*summary.contains_nan);
    EncodeOptionalBytes(out, summary.lower);
    EncodeOptionalBytes(out, summary.upper);
  }
  out.EndItems();
}

[[noreturn]] void RefuseToList(const ManifestFile& manifest, int version, std::string_view lacks) {
  Fail(ErrorKind::kInvalid, "manifest {} lacks {}, which format version {} needs", manifest.location, lacks, version);
}

// In the order of manifest_layout::ListFields().
void EncodeListEntry(avro::Encoder& out, const ManifestFile& manifest, int version) {
  out.Bytes(manifest.location);
  out.Long(manifest.length);
  out.Long(manifest.spec_id);
  if (version >= 2) {
    if (manifest.sequence_number < 0 || manifest.min_sequence_number < 0) {
      RefuseToList(manifest, version, "sequence numbers");
    }
    out.Long(std::to_underlying(manifest.content));
    out.Long(manifest.sequence_number);
    out.Long(manifest.min_sequence_number);
  }
  out.Long(manifest.added_snapshot_id);
  const std::initializer_list<std::optional<int64_t>> counts = {manifest.added_files,   manifest.existing_files,
                                                                manifest.deleted_files, manifest.added_rows,
                                                                manifest.existing_rows, manifest.deleted_rows};
  for (const std::optional<int64_t> count : counts) {
    if (version >= 2 && !count) RefuseToList(manifest, version, "counts of files and rows");
    if (version >= 2 || out.Present(count.has_value())) out.Long(*count);
  }
  if (out.Present(manifest.partitions.has_value())) EncodeSummaries(out, *manifest.partitions);
  EncodeBytesOrNull(out, manifest.key_metadata);
  if (version >= 3) {
    if (manifest.content == ManifestContent::kData && !manifest.first_row_id) {
      RefuseToList(manifest, version, "a first row id");
    }
    EncodeOptionalLong(out, manifest.first_row_id);
  }
}

std::vector<PartitionSummary> ReadSummaries(avro::Decoder& in, const ReadStep& element) {
  std::vector<PartitionSummary> summaries;
  in.ForEachItem([&] {
    element.Present(in);
    PartitionSummary& summary = summaries.emplace_back();
    ReadPlannedFields(in, element, [&](const ReadStep& step) {
      if (step.id == manifest_layout::kContainsNull) summary.contains_null = in.Boolean();
      if (step.id == manifest_layout::kContainsNan) summary.contains_nan = in.Boolean();
      if (step.id == manifest_layout::kSummaryLower) summary.lower = in.Bytes();
      if (step.id == manifest_layout::kSummaryUpper) summary.upper = in.Bytes();
    });
  });
  return summaries;
}

void ReadListField(avro::Decoder& in, const ReadStep& step, ManifestFile& manifest) {
  using namespace manifest_layout;
  const auto read_file_count = [&] {
    return static_cast<int32_t>(ReadNonNegative(in, step, std::numeric_limits<int32_t>::max()));
  };
  // clang-format off
  switch (step.id) {
    case kManifestPath: manifest.location = in.Bytes(); break;
    case kManifestLength: manifest.length = ReadNonNegative(in, step); break;
    case kSpecId: manifest.spec_id = in.Int(); break;
    case kManifestContent: manifest.content = ReadEnum(in, step, ManifestContent::kDeletes); break;
    case kManifestSequenceNumber: manifest.sequence_number = ReadNonNegative(in, step); break;
    case kMinSequenceNumber: manifest.min_sequence_number = ReadNonNegative(in, step); break;
    case kAddedSnapshotId: manifest.added_snapshot_id = in.Long(); break;
    case kAddedFiles: manifest.added_files = read_file_count(); break;
    case kExistingFiles: manifest.existing_files = read_file_count(); break;
    case kDeletedFiles: manifest.deleted_files = read_file_count(); break;
    case kAddedRows: manifest.added_rows = ReadNonNegative(in, step); break;
    case kExistingRows: manifest.existing_rows = ReadNonNegative(in, step); break;
    case kDeletedRows: manifest.deleted_rows = ReadNonNegative(in, step); break;
    case kPartitions: manifest.partitions = ReadSummaries(in, step.children[0]); break;
    case kManifestKeyMetadata: manifest.key_metadata = in.Bytes(); break;
    case kManifestFirstRowId: manifest.first_row_id = ReadNonNegative(in, step); break;
    default: in.Skip(*step.type);
  }
  // clang-format on
}

}  // namespace

std::string WriteManifestList(int format_version, const Snapshot& snapshot, std::span<const ManifestFile> manifests) {
  avro::ContainerWriter file(AvroSchemaJson("manifest_file", manifest_layout::ListFields(format_version)),
                             avro::Codec::kDeflate, ListHeader(format_version, snapshot, manifests.size()),
                             manifest_layout::kSyncMarker);
  for (const ManifestFile& manifest : manifests) {
    EncodeListEntry(file.encoder(), manifest, format_version);
    file.EndRecord();
  }
  return file.Finish();
}

std::vector<ManifestFile> ReadManifestList(std::string_view bytes, std::string_view location) {
  try {
    avro::ContainerReader file(bytes);
    const std::vector<Field> fields = manifest_layout::ListFields(manifest_layout::kAnyVersion);
    const ReadStep plan = PlanRecord(file.schema().root(), fields);
    std::vector<ManifestFile> manifests;
    file.ForEachRecord([&](avro::Decoder& in) {
      ManifestFile manifest{.sequence_number = 0, .min_sequence_number = 0};
      ReadPlannedFields(in, plan, [&](const ReadStep& step) { ReadListField(in, step, manifest); });
      if (manifest.location.empty()) Fail(ErrorKind::kInvalid, "an entry has no location");
      manifests.push_back(std::move(manifest));
    });
    RequireWholeList(file.metadata(), std::ssize(manifests));
    return manifests;
  } catch (const Error& error) {
    throw error.At(Format("cannot read manifest list {}", location));
  }
}

}  // namespace calve
