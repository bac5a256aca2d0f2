#pragma once

#include <cstdint>
#include <span>
#include <string>

// Parquet's encodings of small numbers. Each appends to `out`; `width` is in bits, from 1 to 32.
namespace calve {

// Least significant bit first, padded to a multiple of eight values.
template <typename Number>
void AppendBitPacked(std::span<const Number> numbers, int width, std::string& out);

// Runs of one value where they are long, bit-packed stretches elsewhere.
template <typename Number>
void AppendHybrid(std::span<const Number> numbers, int width, std::string& out);

// One run of that encoding.
void AppendRun(uint32_t number, size_t count, int width, std::string& out);

}  // namespace calve
