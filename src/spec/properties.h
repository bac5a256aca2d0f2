#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace calve {

using Properties = std::map<std::string, std::string, std::less<>>;

// A value of the wrong form is a kInvalid error that names the key.
std::string GetString(const Properties& properties, std::string_view key, std::string_view fallback = "");
int64_t GetInteger(const Properties& properties, std::string_view key, int64_t fallback);
bool GetBoolean(const Properties& properties, std::string_view key, bool fallback);

// A copy fit to show: the values of keys that look like secrets are masked, and so are passwords in URIs.
Properties Redacted(const Properties& properties);

}  // namespace calve
