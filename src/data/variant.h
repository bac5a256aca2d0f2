#pragma once

#include <string>
#include <string_view>

// Parquet's variant encoding, to and from JSON. Damage, and nesting past the limit, are kInvalid errors.
namespace calve {

struct VariantBytes {
  std::string metadata;
  std::string value;
};

// Every number is kept exactly, as an integer or decimal where one holds it; JSON that cannot be is refused. So is an
// object that has a key twice.
VariantBytes VariantFromJson(std::string_view json);

// Keys come in order. Decimals are numbers; what JSON has no type for is a string, as ToText() spells it.
void AppendVariantAsJson(std::string_view metadata, std::string_view value, std::string& out);

}  // namespace calve
