#pragma once

#include <optional>
#include <string_view>

#include "stream/format/input_format.h"

namespace calve {

// The format that a file's name suggests, compression and rotation endings aside; kAuto if none.
FormatKind FormatByName(std::string_view name);

// Parquet, ORC or Avro, if the bytes start as one; otherwise kAuto.
FormatKind FormatByMagic(std::string_view head);

// The format of text, from its first bytes. `is_all` says that the sample's last line is whole. `name` is for its
// ending and for errors. `was_utf16` says that the text has been recoded.
InputFormat DetectTextFormat(std::string_view sample, bool is_all, bool was_utf16, std::string_view name,
                             const FormatOptions& options);

// Sets the constants from the key=value folders just above a file.
void AddFolderColumns(std::string_view location, InputFormat& format);

}  // namespace calve
