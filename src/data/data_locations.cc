#include "data/data_locations.h"

#include "base/text.h"
#include "spec/encryption.h"

namespace calve {
namespace {

// Spreads files over an object store's key space: twenty bits of the name's hash, as "0110/1010/0011/11101000".
std::string HashFolders(std::string_view name) {
  const int32_t hash = BucketOfBytes(name, 1 << 20);
  return Format("{:04b}/{:04b}/{:04b}/{:08b}", hash >> 16, (hash >> 12) & 0xF, (hash >> 8) & 0xF, hash & 0xFF);
}

}  // namespace

DataLocations::DataLocations(const WriteTarget& target, std::string name_prefix)
    : spec_(target.spec),
      partition_type_(PartitionType(target.spec, target.schema)),
      name_prefix_(std::move(name_prefix)),
      root_(GetString(target.properties, "write.data.path")),
      hashed_(GetBoolean(target.properties, "write.object-storage.enabled", false)),
      // The names of partition folders would give values away.
      partition_folders_(!spec_.is_unpartitioned() && MasterKeyOf(target.properties).empty() &&
                         (!hashed_ || GetBoolean(target.properties, "write.object-storage.partitioned-paths", true))) {
  if (root_.empty()) root_ = JoinLocation(target.table_location, "data");
}

std::string DataLocations::Next(const Partition& partition, FileFormat format) {
  const std::string name = Format("{}-{:05}.{}", name_prefix_, count_++, ToString(format));
  std::string folder = root_;
  if (hashed_) folder = JoinLocation(folder, HashFolders(name));
  if (partition_folders_) folder = JoinLocation(folder, PartitionPath(spec_, partition_type_, partition));
  return JoinLocation(folder, name);
}

}  // namespace calve
