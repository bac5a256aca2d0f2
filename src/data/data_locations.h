#pragma once

#include <string>

#include "data/fanout_writer.h"

namespace calve {

// Names a writer's data files, by write.data.path and write.object-storage.*.
class DataLocations {
 public:
  DataLocations(const WriteTarget& target, std::string name_prefix);

  // A location that no earlier call gave.
  std::string Next(const Partition& partition, FileFormat format);

 private:
  PartitionSpec spec_;
  std::vector<Field> partition_type_;
  std::string name_prefix_;
  std::string root_;
  bool hashed_;
  bool partition_folders_;
  int64_t count_ = 0;
};

}  // namespace calve
