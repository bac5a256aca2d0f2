#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stream/dead_letters/letters.h"
#include "stream/source/source.h"

namespace calve {

// A routed table keeps its position in a file under this and the file's cursor, which stays when the file is renamed.
inline constexpr std::string_view kRoutedFilePrefix = "routed:";

// A record's place in its input, as a dead letter gives it, and its rank among all the records of a checkpoint.
struct RecordPlace {
  int64_t rank = 0;
  int64_t line = 0;
  int64_t position = 0;
};

// One table's records of one checkpoint, as a source that ends with them. It leaves out those that the table holds.
// They must be committed all together or not at all: a file's position moves to where the whole stream stands.
class Feed final : public Source {
 public:
  Feed(std::shared_ptr<Storage> source_storage, FormatOptions format);

  // Takes a copy of `size` text, or one row or message, at `offset` in the chunk.
  void Add(const Chunk& chunk, size_t offset, size_t size, const RecordPlace& place);

  // Drops the records. The next that are added follow what has been taken.
  void Clear();

  bool empty() const { return parts_.empty(); }

  // The rank of a record, by its index among those handed out since the last rewind.
  std::optional<int64_t> RankOf(int64_t index) const;

  // Gives each record that the last pass handed out as a dead letter.
  void ForEachAsLetter(const std::string& reason, const std::function<void(const Letter&)>& take) const;

  void BeginPass(PositionBook& positions) override;
  std::optional<Chunk> Next(bool stopping) override;
  bool ended() const override { return has_begun_ && next_ == parts_.size(); }
  void Rewind() override;

 private:
  // Records from one input, in its order.
  struct Part {
    std::shared_ptr<Origin> origin;
    std::vector<RecordPlace> places;
    std::vector<int64_t> starts;  // In the text, or among the rows.
    size_t held = 0;              // How many of them the table has.

    std::string text;
    Batch rows;
    std::shared_ptr<const Schema> schema;
    std::vector<Message> messages;
    std::vector<std::shared_ptr<const void>> stores;
  };

  static void FindHeldMessages(Part& part, PositionBook& positions);
  void FindHeldRecords(Part& part, const PositionBook& positions);
  static Chunk ChunkFor(const Part& part);

  std::shared_ptr<Storage> source_storage_;
  FormatOptions format_;
  std::deque<Part> parts_;
  size_t next_ = 0;
  bool has_begun_ = false;
  std::weak_ptr<Origin> verified_;
};

}  // namespace calve
