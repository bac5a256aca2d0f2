#pragma once

#include <memory>

#include "data/stored_file.h"
#include "storage/storage.h"

namespace calve {

StoredFile InspectParquet(std::unique_ptr<InputFile> file, TimeUnits units);

}  // namespace calve
