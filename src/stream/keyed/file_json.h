#pragma once

#include <string>

#include "spec/data_file.h"
#include "stream/progress/position_json.h"

namespace calve {

// What it takes to read a file of rows, or to commit one of equality deletes. Its location is the member `name`. The
// caller seals its key, or all of the JSON.
inline StreamJson FileToJson(const DataFile& file, const std::string& name = "location") {
  StreamJson json = {
      {name, file.location}, {"format", ToString(file.format)}, {"size", file.file_size}, {"rows", file.record_count}};
  if (!file.key_metadata.empty()) json["key-metadata"] = ToHex(file.key_metadata);
  return json;
}

inline DataFile FileFromJson(const StreamJson& json, const std::string& name = "location") {
  return {.location = json.at(name),
          .format = ParseFileFormat(json.at("format").get<std::string>()).value_or(FileFormat::kParquet),
          .record_count = json.at("rows"),
          .file_size = json.at("size"),
          .key_metadata = FromHex(json.value("key-metadata", "")).value_or("")};
}

}  // namespace calve
