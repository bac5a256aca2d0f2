#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "avro/encoder.h"

// Optional fields, each the union ["null", T].
namespace calve {

inline void EncodeOptionalLong(avro::Encoder& out, std::optional<int64_t> number) {
  if (out.Present(number.has_value())) out.Long(*number);
}

inline void EncodeOptionalBytes(avro::Encoder& out, const std::optional<std::string>& bytes) {
  if (out.Present(bytes.has_value())) out.Bytes(*bytes);
}

inline void EncodeBytesOrNull(avro::Encoder& out, std::string_view bytes) {
  if (out.Present(!bytes.empty())) out.Bytes(bytes);
}

}  // namespace calve
