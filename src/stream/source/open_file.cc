#include "stream/source/open_file.h"

#include <algorithm>

#include "stream/source/chunk_reader.h"

namespace calve {
namespace {

constexpr size_t kCheckBlockBytes = size_t{1} << 20;

void Feed(ByteStream& stream, int64_t count, Fingerprinter& into) {
  while (count > 0) {
    const std::string block = ReadUpTo(stream, std::min<size_t>(count, kCheckBlockBytes));
    if (block.empty()) return;
    into.Add(block, 0);
    count -= std::ssize(block);
  }
}

}  // namespace

std::optional<OpenFile> OpenAt(Storage& storage, const ListedFile& file, const FilePosition& position,
                               Scrutiny scrutiny) {
  std::unique_ptr<InputFile> input = storage.Open({.location = file.location});
  FileInfo info = input->Stat();
  info.size = input->size();
  OpenFile open{.stream = StreamOfFile(std::move(input)),
                .origin = std::make_shared<Origin>(Origin{.name = file.info.location, .file = info})};

  Fingerprinter& seen = open.origin->taken;
  const int64_t edge = std::min<int64_t>(position.bytes, kFingerprintBytes);
  Feed(*open.stream, edge, seen);
  if (seen.position().head_checksum != position.head_checksum) return std::nullopt;
  const int64_t middle = position.bytes - (2 * edge);
  const int64_t skipped = scrutiny == Scrutiny::kEnds && middle > 0 && open.stream->Skip(middle) ? middle : 0;
  Feed(*open.stream, position.bytes - edge - skipped, seen);

  FilePosition& found = seen.position();
  if (found.bytes + skipped != position.bytes || found.tail_checksum != position.tail_checksum) return std::nullopt;
  if (skipped == 0 && found.checksum != position.checksum) return std::nullopt;
  found = position;
  found.location = file.location;
  found.identity = info.identity;
  return open;
}

FilePosition PositionAtEnd(Storage& storage, const ListedFile& file) {
  const OpenFile open = OpenAt(storage, file, {}, Scrutiny::kEnds).value();
  ChunkReader reader(*open.stream, open.origin, kCheckBlockBytes, false);
  while (!reader.ended()) {
    if (const std::optional<Chunk> chunk = reader.Next()) {
      open.origin->taken.Add(chunk->text, std::ranges::count(chunk->text, '\n'));
    }
  }
  return open.origin->taken.position();
}

}  // namespace calve
