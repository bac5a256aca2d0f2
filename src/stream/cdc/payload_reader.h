#pragma once

#include <simdjson.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "stream/cdc/source_type.h"
#include "stream/columns/inference.h"
#include "stream/decode/json_tree.h"
#include "stream/format/payload_decoder.h"

namespace calve {

// Parts the keys or values of messages from their schemas, and parses each schema once.
class PayloadReader {
 public:
  // `bytes` are followed by kChunkPadding readable ones. `decoder` may be null. With `unwraps`, an object of "schema"
  // and "payload" stands for its payload.
  Verdict Open(std::string_view bytes, PayloadDecoder* decoder, bool unwraps);

  // The same for bytes with no padding.
  Verdict OpenCopy(std::string_view bytes, PayloadDecoder* decoder);

  // Good until the next Open(). The text is padded, and is not yet known to be JSON.
  std::string_view text() const { return text_; }
  bool is_as_it_came() const { return is_as_it_came_; }
  const std::shared_ptr<const SourceType>& type() const { return type_; }  // Null if there is no schema.
  std::string_view type_name() const { return type_name_; }

 private:
  struct KnownSchema {
    std::shared_ptr<const std::string> text;
    std::shared_ptr<const SourceType> type;
    std::string name;
  };

  bool Unwrap(std::string_view& schema);
  Verdict UseSchema(std::string_view text, std::shared_ptr<const std::string> shared);

  std::string_view text_;
  bool is_as_it_came_ = true;
  std::shared_ptr<const SourceType> type_;
  std::string_view type_name_;

  std::vector<KnownSchema> schemas_;  // The last used comes first.
  DecodedPayload decoded_;
  std::string copy_;
  simdjson::ondemand::parser parser_;
};

}  // namespace calve
