#pragma once

#include <optional>

#include "catalog/catalog.h"
#include "stream/ingest.h"

namespace calve {

// How many bytes the source files hold beyond the stream's positions in `table`, which is absent before the first
// commit. It looks at the files itself, so it stays true while the ingest is paused. Nothing if no source is a file.
std::optional<int64_t> MeasureFileLag(Storage& sources, const IngestOptions& options,
                                      const std::optional<TableVersion>& table);

}  // namespace calve
