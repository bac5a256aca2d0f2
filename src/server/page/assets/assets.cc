// The page's files, as part of the program. A new file needs an array and a line in FindAsset().

#include <map>
#include <span>

#include "server/page/page.h"

#ifdef __clang__
#pragma clang diagnostic ignored "-Wc23-extensions"  // #embed
#endif

namespace calve {
namespace {

// NOLINTBEGIN(*-avoid-c-arrays): only these take their size from a list this long.
constexpr unsigned char kApiJs[] = {
#embed "api.js"
};
constexpr unsigned char kCatalogJs[] = {
#embed "catalog.js"
};
constexpr unsigned char kChartsJs[] = {
#embed "charts.js"
};
constexpr unsigned char kDomJs[] = {
#embed "dom.js"
};
constexpr unsigned char kFilesJs[] = {
#embed "files.js"
};
constexpr unsigned char kFormatJs[] = {
#embed "format.js"
};
constexpr unsigned char kIconSvg[] = {
#embed "icon.svg"
};
constexpr unsigned char kIndexHtml[] = {
#embed "index.html"
};
constexpr unsigned char kLayoutJs[] = {
#embed "layout.js"
};
constexpr unsigned char kMainJs[] = {
#embed "main.js"
};
constexpr unsigned char kOverviewJs[] = {
#embed "overview.js"
};
constexpr unsigned char kRouteJs[] = {
#embed "route.js"
};
constexpr unsigned char kRowsJs[] = {
#embed "rows.js"
};
constexpr unsigned char kSchemaJs[] = {
#embed "schema.js"
};
constexpr unsigned char kSignInJs[] = {
#embed "sign_in.js"
};
constexpr unsigned char kSnapshotsJs[] = {
#embed "snapshots.js"
};
constexpr unsigned char kStreamsJs[] = {
#embed "streams.js"
};
constexpr unsigned char kStyleCss[] = {
#embed "style.css"
};
constexpr unsigned char kTableJs[] = {
#embed "table.js"
};
constexpr unsigned char kWidgetsJs[] = {
#embed "widgets.js"
};
// NOLINTEND(*-avoid-c-arrays)

std::string_view AssetType(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  if (name.ends_with(".svg")) return "image/svg+xml";
  return "text/javascript; charset=utf-8";
}

}  // namespace

std::optional<Asset> FindAsset(std::string_view path) {
  static const std::map<std::string_view, std::span<const unsigned char>> kFiles = {
      {"api.js", kApiJs},           {"catalog.js", kCatalogJs},
      {"charts.js", kChartsJs},     {"dom.js", kDomJs},
      {"files.js", kFilesJs},       {"format.js", kFormatJs},
      {"icon.svg", kIconSvg},       {"index.html", kIndexHtml},
      {"layout.js", kLayoutJs},     {"main.js", kMainJs},
      {"overview.js", kOverviewJs}, {"route.js", kRouteJs},
      {"rows.js", kRowsJs},         {"schema.js", kSchemaJs},
      {"sign_in.js", kSignInJs},    {"snapshots.js", kSnapshotsJs},
      {"streams.js", kStreamsJs},   {"style.css", kStyleCss},
      {"table.js", kTableJs},       {"widgets.js", kWidgetsJs},
  };
  const auto found = kFiles.find(path);
  if (found == kFiles.end()) return std::nullopt;
  const std::span<const unsigned char> bytes = found->second;
  return Asset{.content_type = AssetType(path), .bytes = {reinterpret_cast<const char*>(bytes.data()), bytes.size()}};
}

}  // namespace calve
