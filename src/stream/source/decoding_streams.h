#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "stream/source/byte_stream.h"

namespace calve {

bool StartsCompressed(std::string_view head);

// Decompresses gzip or zstd, as `head` shows, of any number of members. Damage is a DamagedInput error. Input that
// stops inside a member is an error too, unless it `may_grow`.
std::unique_ptr<ByteStream> Decompressed(std::unique_ptr<ByteStream> input, std::string_view head, std::string name,
                                         bool may_grow);

// Gives UTF-8. What is not UTF-16 becomes bytes that are not UTF-8 either, for the decoder to report with their line.
std::unique_ptr<ByteStream> FromUtf16(std::unique_ptr<ByteStream> input, bool big_endian);

}  // namespace calve
