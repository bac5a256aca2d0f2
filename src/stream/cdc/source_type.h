#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "spec/type.h"
#include "stream/format/datum.h"

// The types that messages state for their rows.
namespace calve {

// How a value is spelled in a message.
enum class Wire : uint8_t {
  kPlain,            // As in any JSON record.
  kFloat,            // A number that stands for the nearest float.
  kBase64,           // Bytes.
  kLatin1,           // Bytes, a character each.
  kDecimal,          // The unscaled value in two's complement, in base64; or else a number.
  kVariableDecimal,  // An object of the same and its scale.
  kNumberText,       // A number in quotes.
  kDays,             // Since 1970.
  kTime,             // Units since midnight.
  kTimestamp,        // Units since 1970.
};

struct SourceType {
  Field field;  // The column that holds it, without ids.
  Wire wire = Wire::kPlain;
  int32_t scale = 0;       // Of a decimal.
  int64_t unit_nanos = 0;  // Of a time or timestamp.
  std::vector<SourceType> parts;

  // A struct's field, or null. `guess` is where to look first.
  const SourceType* Find(std::string_view name, size_t guess = 0) const;
};

// From the "schema" of Kafka Connect's JSON converter. One that makes no sense is a kInvalid error.
SourceType ReadConnectSchema(const Datum& schema);

// From Canal's "mysqlType", an object of names and types such as "decimal(10,2)".
SourceType ReadMysqlTypes(const Datum& types);

}  // namespace calve
