#pragma once

#include <vector>

#include "avro/container.h"
#include "spec/type.h"

// The records in manifests and manifest lists, described as Iceberg structs.
namespace calve::manifest_layout {

// manifest_entry
inline constexpr FieldId kStatus = 0;
inline constexpr FieldId kSnapshotId = 1;
inline constexpr FieldId kDataFile = 2;
inline constexpr FieldId kSequenceNumber = 3;
inline constexpr FieldId kFileSequenceNumber = 4;

// data_file
inline constexpr FieldId kFilePath = 100;
inline constexpr FieldId kFileFormat = 101;
inline constexpr FieldId kPartition = 102;
inline constexpr FieldId kRecordCount = 103;
inline constexpr FieldId kFileSize = 104;
inline constexpr FieldId kBlockSize = 105;
inline constexpr FieldId kColumnSizes = 108;
inline constexpr FieldId kValueCounts = 109;
inline constexpr FieldId kNullCounts = 110;
inline constexpr FieldId kLowerBounds = 125;
inline constexpr FieldId kUpperBounds = 128;
inline constexpr FieldId kKeyMetadata = 131;
inline constexpr FieldId kSplitOffsets = 132;
inline constexpr FieldId kContent = 134;
inline constexpr FieldId kEqualityIds = 135;
inline constexpr FieldId kNanCounts = 137;
inline constexpr FieldId kSortOrderId = 140;
inline constexpr FieldId kFirstRowId = 142;
inline constexpr FieldId kReferencedDataFile = 143;
inline constexpr FieldId kContentOffset = 144;
inline constexpr FieldId kContentSize = 145;

// manifest_file
inline constexpr FieldId kManifestPath = 500;
inline constexpr FieldId kManifestLength = 501;
inline constexpr FieldId kSpecId = 502;
inline constexpr FieldId kAddedSnapshotId = 503;
inline constexpr FieldId kAddedFiles = 504;
inline constexpr FieldId kExistingFiles = 505;
inline constexpr FieldId kDeletedFiles = 506;
inline constexpr FieldId kPartitions = 507;
inline constexpr FieldId kAddedRows = 512;
inline constexpr FieldId kExistingRows = 513;
inline constexpr FieldId kDeletedRows = 514;
inline constexpr FieldId kManifestSequenceNumber = 515;
inline constexpr FieldId kMinSequenceNumber = 516;
inline constexpr FieldId kManifestContent = 517;
inline constexpr FieldId kManifestKeyMetadata = 519;
inline constexpr FieldId kManifestFirstRowId = 520;

// field_summary
inline constexpr FieldId kContainsNull = 509;
inline constexpr FieldId kSummaryLower = 510;
inline constexpr FieldId kSummaryUpper = 511;
inline constexpr FieldId kContainsNan = 518;

// For readers, in place of a format version: every field that has a use, required only if every version has it.
inline constexpr int kAnyVersion = 0;

std::vector<Field> EntryFields(int format_version, std::vector<Field> partition_type);
std::vector<Field> ListFields(int format_version);

// No reader splits these files, so the marker need not be random, and the same entries give the same bytes.
inline constexpr avro::SyncMarker kSyncMarker = {'c',  'a',  'l',  'v',  'e',  0x1D, 0x6B, 0x02,
                                                 0x77, 0x13, 0x5E, 0x08, 0x7F, 0x31, 0x0C, 0x59};

}  // namespace calve::manifest_layout
