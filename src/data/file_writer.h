#pragma once

#include <memory>
#include <span>
#include <vector>

#include "data/arrow_schema.h"
#include "spec/data_file.h"
#include "spec/properties.h"
#include "storage/encryption/file_key.h"
#include "storage/storage.h"

// What the fan-out writer needs of a file format. Batches have passed CheckRequired().
namespace calve {

// What a file's writer knows of one primitive column outside lists and maps. Bounds are null where unknown, and never
// NaN.
struct ColumnFacts {
  FieldId field_id = 0;
  std::optional<int64_t> size;
  int64_t values = 0;
  std::optional<int64_t> nulls;
  Value lower;
  Value upper;
};

struct WrittenFile {
  int64_t size = 0;
  std::vector<int64_t> split_offsets;
  std::vector<ColumnFacts> columns;
};

// Writes one file, as groups of rows. Destroyed without Close(), it leaves nothing behind.
class FileWriter {
 public:
  virtual ~FileWriter() = default;

  // Adds rows to the open group, which holds an encoder for every column until EndGroup().
  virtual void Append(const Batch& rows) = 0;
  virtual void EndGroup() = 0;

  // Ends any open group and writes a whole one, with an encoder for one column at a time.
  virtual void WriteGroup(std::span<const Batch> rows) = 0;

  // Estimates: of the file if it were closed now, of the open group's part in that, and of the memory held.
  virtual int64_t size() const = 0;
  virtual int64_t group_size() const = 0;
  virtual int64_t memory() const = 0;

  // On return the file is durable.
  virtual WrittenFile Close() = 0;
};

// Makes the files of one schema, in the format and with the settings that a table's properties choose. It and its
// writers, which it must outlive, are for one thread at a time.
class FileWriterFactory {
 public:
  virtual ~FileWriterFactory() = default;

  virtual FileFormat format() const = 0;

  // The size at which a group of rows should end.
  virtual int64_t group_bytes() const = 0;

  virtual std::unique_ptr<FileWriter> Open(std::unique_ptr<OutputFile> file) = 0;

  // By default the whole file is one AES GCM stream, and the writer's sizes are those of the plain bytes.
  virtual std::unique_ptr<FileWriter> OpenEncrypted(std::unique_ptr<OutputFile> file, const FileKey& key);
};

// Fails with kInvalid if a property has a value that cannot be used, or the format cannot hold the schema.
std::unique_ptr<FileWriterFactory> MakeFileWriterFactory(const Schema& schema, const Properties& properties);

// Fails with kInvalid unless the property is absent or from 1 to `most`.
int64_t GetPositive(const Properties& properties, std::string_view key, int64_t fallback, int64_t most = INT64_MAX);

}  // namespace calve
