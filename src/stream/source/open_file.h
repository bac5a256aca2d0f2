#pragma once

#include <memory>
#include <optional>

#include "stream/source/byte_stream.h"
#include "stream/source/chunk.h"
#include "stream/source/file_listing.h"

namespace calve {

struct OpenFile {
  std::unique_ptr<ByteStream> stream;
  std::shared_ptr<Origin> origin;
};

enum class Scrutiny : uint8_t {
  kEnds,        // Compare the first and last bytes that were read.
  kEverything,  // Compare them all.
};

// Opens the file just after `position`. Nothing if it does not start with the bytes that the position covers.
std::optional<OpenFile> OpenAt(Storage& storage, const ListedFile& file, const FilePosition& position,
                               Scrutiny scrutiny);

// The position at the last whole record of the file as it is now.
FilePosition PositionAtEnd(Storage& storage, const ListedFile& file);

}  // namespace calve
