#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/fanout_writer.h"
#include "spec/position_set.h"

// Writers of delete files. Of the target they use the storage, location and properties, where write.delete.* overrides
// write.*. File names start with `name_prefix`, which no other writer may use. On return the files are durable and
// belong to the caller; a failure leaves nothing behind.
namespace calve {

struct DeletedRows {
  const DataFile* file = nullptr;
  PositionSet positions;
};

// For format version 2. The data files are distinct, and share a spec and a partition.
std::vector<DataFile> WritePositionDeletes(const WriteTarget& target, std::string name_prefix,
                                           std::span<const DeletedRows> deletes);

// For format version 3. A vector hides all earlier position deletes of its data file, so it must hold them too.
DataFile WriteDeletionVector(const WriteTarget& target, std::string name_prefix, const DeletedRows& deletes);

// `keys` have the Arrow form of the target's schema, which holds only the key's columns. The files are written under
// the target's spec, which has no fields, so that they reach the rows of every partition of every spec.
std::vector<DataFile> WriteEqualityDeletes(const WriteTarget& target, std::string name_prefix,
                                           const std::vector<FieldId>& key, std::span<const Batch> keys);

}  // namespace calve
