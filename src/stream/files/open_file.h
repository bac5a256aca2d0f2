#pragma once

#include <memory>

#include "stream/files/file_listing.h"
#include "stream/source/chunk_reader.h"

namespace calve {

enum class Scrutiny : uint8_t {
  kEnds,        // Compare the first and last bytes that were read.
  kEverything,  // Compare them all.
};

enum class Match : uint8_t {
  kContinues,  // The file starts with the bytes that the position covers.
  kTooShort,   // It ends before that can be told.
  kDiffers,
};

Match MatchPosition(Storage& storage, const ListedFile& file, const FilePosition& position, Scrutiny scrutiny,
                    const FormatOptions& format);

// Whether `whole` starts with all that `part` holds.
bool IsStartOf(Storage& storage, const ListedFile& part, const ListedFile& whole, const FormatOptions& format);

// Whether the file is text with the first kilobyte that `position` covers, and that holds more than a header.
bool StartsWithSameLines(Storage& storage, const ListedFile& file, const FilePosition& position,
                         const FormatOptions& format);

struct OpenFile {
  std::shared_ptr<Origin> origin;
  std::unique_ptr<ChunkReader> reader;
};

// Opens the file just after `position`. kUnavailable if it is no longer the file that was listed, or does not continue
// it.
OpenFile OpenAt(Storage& storage, const ListedFile& file, const FilePosition& position, const SourceOptions& options,
                bool may_grow);

// The position at the end of the file as it is now.
FilePosition PositionAtEnd(Storage& storage, const ListedFile& file, const FormatOptions& format);

}  // namespace calve
