#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace calve {

// Picks one field out of JSON records without decoding the rest. Each record is followed by kChunkPadding readable
// bytes. A field that is null, or in a malformed record, counts as absent.
class FieldReader {
 public:
  // With dots between the names of nested fields.
  explicit FieldReader(std::string path);
  FieldReader(FieldReader&& other) noexcept;
  FieldReader& operator=(FieldReader&& other) noexcept;
  ~FieldReader();

  // The field's JSON text, in `json`.
  std::optional<std::string_view> Raw(std::string_view json);

  // The text of a string, number or boolean, good until the next call. The field may also be inside Connect's schema
  // wrapper, and in the row of an envelope.
  std::optional<std::string_view> Read(std::string_view json);

 private:
  struct Parser;

  std::string path_;
  std::unique_ptr<Parser> parser_;
};

}  // namespace calve
