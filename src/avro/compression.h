#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Damaged input, and output beyond Limits::block_bytes, are kInvalid errors. Thread-safe.
namespace calve::avro {

enum class Codec : uint8_t { kNull, kDeflate, kSnappy, kZstandard };

// As a container file's header spells it.
std::string_view CodecName(Codec codec);
std::optional<Codec> ParseCodec(std::string_view name);
// As a table's properties spell it, in lower case.
std::optional<Codec> ParseCodecProperty(std::string_view name);

// One block of a container file. The result is a view of `buffer`, or under kNull of the input.
std::string_view CompressBlock(Codec codec, std::string_view plain, std::string& buffer);
std::string_view DecompressBlock(Codec codec, std::string_view block, std::string& buffer);

// Deflate in the framing of a .gz file.
bool IsGzip(std::string_view bytes);
std::string Gzip(std::string_view plain);
std::string Gunzip(std::string_view bytes);

}  // namespace calve::avro
