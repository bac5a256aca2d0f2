#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "table/table.h"

// The web page: its files, and the JSON that it draws. Both functions may be called from several threads at once.
namespace calve {

struct Asset {
  std::string_view content_type;
  std::string_view bytes;  // Part of the program.
};

// By file name, such as "index.html" or "main.js". The page is meant for / and the others for /ui/NAME.
std::optional<Asset> FindAsset(std::string_view path);

// A query string's parameters, decoded.
using ViewParameters = std::map<std::string, std::string, std::less<>>;

// One view of a table, as JSON of bounded size. An unknown view, snapshot or manifest is a kNotFound error, and a bad
// parameter a kUsage one. No parameter names a path. docs/web-page.md lists the views.
std::string TableView(const Table& table, std::string_view view, const ViewParameters& parameters);

}  // namespace calve
