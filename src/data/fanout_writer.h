#pragma once

#include <memory>
#include <string>
#include <vector>

#include "data/arrow_schema.h"
#include "spec/data_file.h"
#include "spec/properties.h"
#include "storage/storage.h"

namespace calve {

// Where rows go and in what form. The table need not exist yet.
struct WriteTarget {
  std::shared_ptr<Storage> storage;
  std::string table_location;
  Properties properties;  // The table's write.* properties choose format, codec, sizes, metrics and paths.
  Schema schema;
  PartitionSpec spec;
};

// Fails with kInvalid if a write.* property has a value that cannot be used.
void CheckWriteProperties(const Properties& properties);

// Spreads batches over partitions and writes them to data files, rolling at the target size. It holds about
// `memory_bytes` at most, however many partitions it meets, and a bounded number of open files. For one thread at a
// time. Destroyed without Close(), it deletes every file that it wrote.
class FanoutWriter {
 public:
  // File names start with `name_prefix`, which no other writer may use.
  FanoutWriter(WriteTarget target, std::string name_prefix, int64_t memory_bytes);
  ~FanoutWriter();

  // `batch` has the Arrow form of the target's schema. A null in a required column is a kInvalid error.
  //
  // `partitions` gets a number for each row's partition, or one for all. A partition's rows fill its files in the order
  // in which they came.
  void Write(const Batch& batch, std::vector<uint32_t>* partitions = nullptr);

  // On return the files are durable and belong to the caller. `partitions` gets the number of each one's partition.
  std::vector<DataFile> Close(std::vector<uint32_t>* partitions = nullptr);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace calve
