#pragma once

#include <librdkafka/rdkafka.h>

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "stream/source/chunk.h"

namespace calve {

// Copies of fetched messages, with the padding that parsers need. They share blocks whatever their partition, so many
// quiet partitions cost no more than one.
class MessageBatch {
 public:
  explicit MessageBatch(size_t chunk_bytes);

  // `headers` may be null.
  void Add(const std::shared_ptr<Origin>& origin, const rd_kafka_message_t& message, const rd_kafka_headers_t* headers);

  // The partition has nothing more to read before `offset`.
  void SkipTo(const std::shared_ptr<Origin>& origin, int64_t offset);

  bool empty() const;
  size_t bytes() const { return bytes_; }

  // Leaves the batch empty.
  std::deque<Chunk> TakeChunks();

 private:
  struct Run;
  struct Store;

  Run& RunOf(const std::shared_ptr<Origin>& origin);
  std::optional<std::string_view> Copy(const void* data, size_t size);

  size_t chunk_bytes_;
  std::shared_ptr<Store> store_;
  size_t bytes_ = 0;
};

}  // namespace calve
