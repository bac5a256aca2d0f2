#pragma once

#include "spec/manifest.h"

namespace calve {

// What every entry's file must meet, on the way in and out. kInvalid otherwise.
void ValidateManifestedFile(const DataFile& file, ManifestContent content);

// What an entry must meet besides, to be written at this format version.
void ValidateEntryToWrite(const ManifestEntry& entry, int format_version);

}  // namespace calve
