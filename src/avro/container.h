#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "avro/compression.h"
#include "avro/decoder.h"
#include "avro/encoder.h"
#include "avro/schema.h"

// Object container files: a header with the schema, then compressed blocks of records.
namespace calve::avro {

using Metadata = std::map<std::string, std::string, std::less<>>;
using SyncMarker = std::array<char, 16>;

// Puts the next bytes of a file in `out` and returns how many; 0 only at the end.
using ByteSource = std::function<size_t(std::span<char> out)>;

struct Block {
  int64_t records = 0;
  std::string_view bytes;  // Decompressed. Valid until the reader is next used.
};

// Faults are kInvalid errors, to which the caller adds the file's name. The format has no trailer, so a file cut
// exactly between two blocks reads as a shorter one.
class ContainerReader {
 public:
  // Each reads the header. The first copies no block, and `file` must outlive it; the second holds one at a time.
  explicit ContainerReader(std::string_view file);
  explicit ContainerReader(ByteSource source);
  ContainerReader(const ContainerReader&) = delete;
  ContainerReader& operator=(const ContainerReader&) = delete;

  const Metadata& metadata() const { return metadata_; }
  const Schema& schema() const { return *schema_; }

  // Nothing at the end of the file.
  std::optional<Block> NextBlock();

  // Calls `read_record(Decoder&)` for each remaining record, and checks that they use up their blocks exactly.
  template <typename ReadRecord>
  void ForEachRecord(const ReadRecord& read_record) {
    while (const std::optional<Block> block = NextBlock()) {
      Decoder in(block->bytes);
      for (int64_t i = 0; i < block->records; ++i) read_record(in);
      if (in.remaining() != 0) RefuseLeftovers();
    }
  }

 private:
  [[noreturn]] static void RefuseLeftovers();
  void ReadHeader();
  void Fill(size_t wanted);
  int64_t TakeLong();
  size_t TakeSize();
  std::string_view Take(size_t size);

  ByteSource source_;
  std::string fetched_;
  std::string_view unread_;  // The rest of the file, or of `fetched_`.
  std::string decompressed_;
  Metadata metadata_;
  std::optional<Schema> schema_;
  Codec codec_ = Codec::kNull;
  SyncMarker sync_{};
};

class ContainerWriter {
 public:
  // `sync` should be random in a file that readers may split.
  ContainerWriter(std::string_view schema_json, Codec codec, Metadata metadata, const SyncMarker& sync);

  // Write one whole record to encoder(), then call EndRecord().
  Encoder& encoder() { return block_; }
  void EndRecord();

  // About how large the file would be now.
  int64_t size() const;

  // The file is what these return, in order. The first gives the bytes that are ready, and need never be called.
  std::string TakeFinishedBlocks();
  std::string Finish();

 private:
  void EndBlock();

  Codec codec_;
  SyncMarker sync_;
  Encoder file_;
  Encoder block_;
  int64_t block_records_ = 0;
  int64_t taken_bytes_ = 0;
  std::string compressed_;
};

}  // namespace calve::avro
