#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "spec/table_metadata.h"

// A table's event-time watermark. Streams move it, and every other snapshot that Calve makes carries it over.
namespace calve {

// In a snapshot's summary. Table properties of the same names repeat main's, for when another engine's expiry has
// removed every snapshot of Calve's.
inline constexpr std::string_view kWatermarkKey = "calve.watermark";
inline constexpr std::string_view kWatermarkColumnKey = "calve.watermark-column";

struct Watermark {
  int64_t micros = 0;  // Since 1970, in UTC.
  std::string column;

  std::string TimeText() const;
  Properties ToProperties() const;
};

// That of the snapshot or, if another engine made it, of its nearest ancestor of Calve's.
std::optional<Watermark> FindWatermark(const TableMetadata& table, const Snapshot* snapshot);

// Gives the summary of a child of `parent` the parent's watermark, unless it has its own.
void CarryWatermark(const TableMetadata& table, const Snapshot* parent, Properties& summary);

}  // namespace calve
