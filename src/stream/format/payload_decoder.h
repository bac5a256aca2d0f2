#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace calve {

struct DecodedPayload {
  std::string json;  // As Kafka Connect's JSON converter spells it: bytes in base64, dates and times as counts.

  // Its types, as the "schema" of that converter. The same object for the same schema, so that it is parsed once.
  std::shared_ptr<const std::string> schema;
};

// Turns messages' keys and values of a binary format into JSON. Any number of threads may call it.
class PayloadDecoder {
 public:
  virtual ~PayloadDecoder() = default;

  // Whether the bytes are in its format.
  virtual bool Takes(std::string_view bytes) const = 0;

  // Says what is wrong with the bytes, if anything. A fault that is not theirs is an Error.
  virtual std::optional<std::string> Decode(std::string_view bytes, DecodedPayload& out) = 0;
};

}  // namespace calve
