#include "server/page/page.h"

#include "server/routes/routes.h"

namespace calve {

OutgoingResponse route::PageFile(const Call& call) {
  const std::optional<Asset> asset = FindAsset(call.request.path == "/" ? "index.html" : call.page);
  if (!asset) RefuseWith(fault::kNotFound, "the web page has no file {}", Quote(call.page));
  return {.content_type = std::string(asset->content_type), .body = std::string(asset->bytes)};
}

OutgoingResponse route::PageData(const Call& call) {
  const Table table = Table::Peek(call.service.catalog, call.name, call.service.runtime);
  if (!table.exists()) RefuseNoTable(call.name);
  return JsonResponse(TableView(table, call.page, call.request.query));
}

}  // namespace calve
