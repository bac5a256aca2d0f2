#pragma once

#include <functional>
#include <string>
#include <string_view>

// What holds for the whole process.
namespace calve::api {

// The release, as "0.1.0".
[[gnu::visibility("default")]] std::string Version();

// Takes the notices and warnings that otherwise go to standard error. Any thread may call it, one at a time.
[[gnu::visibility("default")]] void SetLogHandler(std::function<void(bool is_warning, std::string_view)> handler);

}  // namespace calve::api
