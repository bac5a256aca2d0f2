#pragma once

#include "data/file_writer.h"

namespace calve {

std::unique_ptr<FileWriterFactory> MakeAvroWriterFactory(const Schema& schema, const Properties& properties);

}  // namespace calve
