#pragma once

#include <string>
#include <string_view>

namespace calve {

// The SQL with the values of options that look like secrets masked, and the passwords in URIs. It need not be valid.
// `offset`, if given, is moved to the same place in the result.
std::string WithoutSecrets(std::string_view sql, size_t* offset = nullptr);

}  // namespace calve
