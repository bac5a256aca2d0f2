#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace calve {

// With Iceberg's names: s3.endpoint, adls.account-key, encryption.kms-type, ...
using StorageProperties = std::map<std::string, std::string, std::less<>>;

// The value of the first of `names` that has one, or "".
std::string FirstProperty(const StorageProperties& properties, std::initializer_list<std::string_view> names);

// The same, read as true or false, or as a number that is not negative. Anything else is a kUsage error.
std::optional<bool> FlagProperty(const StorageProperties& properties, std::initializer_list<std::string_view> names);
std::optional<double> NumberProperty(const StorageProperties& properties, std::string_view name);

}  // namespace calve
