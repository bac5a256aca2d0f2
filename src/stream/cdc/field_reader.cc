#include "stream/cdc/field_reader.h"

#include <simdjson.h>

#include <array>
#include <utility>
#include <vector>

#include "base/text.h"
#include "stream/source/chunk.h"

namespace calve {
namespace {

using OnDemandValue = simdjson::ondemand::value;

// With `enters_arrays`, an array stands for its first item.
bool FindPath(OnDemandValue& value, std::string_view path, bool enters_arrays, OnDemandValue& found) {
  simdjson::ondemand::json_type type{};
  if (value.type().get(type) != simdjson::SUCCESS) return false;
  if (type == simdjson::ondemand::json_type::array && enters_arrays) {
    OnDemandValue first;
    return value.at(0).get(first) == simdjson::SUCCESS && FindPath(first, path, false, found);
  }
  if (type != simdjson::ondemand::json_type::object) return false;
  for (auto field : value.get_object()) {
    std::string_view key;
    if (field.unescaped_key().get(key) != simdjson::SUCCESS) return false;
    if (!path.starts_with(key) || (path.size() > key.size() && path[key.size()] != '.')) continue;
    OnDemandValue inner = field.value().value_unsafe();
    if (path.size() > key.size()) return FindPath(inner, path.substr(key.size() + 1), enters_arrays, found);
    found = inner;
    return Trim(found.raw_json_token()) != "null";
  }
  return false;
}

}  // namespace

struct FieldReader::Parser {
  simdjson::ondemand::parser parser;
  simdjson::ondemand::document document;
  std::vector<std::string> places;

  bool Open(std::string_view json) {
    return parser.iterate(json, json.size() + kChunkPadding).get(document) == simdjson::SUCCESS;
  }

  bool Find(std::string_view path, bool enters_arrays, OnDemandValue& found) {
    OnDemandValue root;
    return document.get_value().get(root) == simdjson::SUCCESS && FindPath(root, path, enters_arrays, found);
  }
};

FieldReader::FieldReader(std::string path) : path_(std::move(path)), parser_(std::make_unique<Parser>()) {
  for (const char* place : {"", "payload.", "after.", "before.", "data.", "payload.after.", "payload.before."}) {
    parser_->places.push_back(place + path_);
  }
}

FieldReader::FieldReader(FieldReader&&) noexcept = default;
FieldReader& FieldReader::operator=(FieldReader&&) noexcept = default;
FieldReader::~FieldReader() = default;

std::optional<std::string_view> FieldReader::Raw(std::string_view json) {
  OnDemandValue found;
  std::string_view raw;
  if (!parser_->Open(json) || !parser_->Find(path_, false, found) || found.raw_json().get(raw) != simdjson::SUCCESS) {
    return std::nullopt;
  }
  return Trim(raw);
}

std::optional<std::string_view> FieldReader::Read(std::string_view json) {
  if (!parser_->Open(json)) return std::nullopt;
  for (const std::string& place : parser_->places) {
    if (OnDemandValue found; parser_->Find(place, true, found)) {
      std::string_view text = Trim(found.raw_json_token());
      if (text.starts_with('{') || text.starts_with('[')) return std::nullopt;
      if (text.starts_with('"') && found.get_string().get(text) != simdjson::SUCCESS) return std::nullopt;
      return text;
    }
    if (!parser_->document.is_alive()) return std::nullopt;
    parser_->document.rewind();
  }
  return std::nullopt;
}

}  // namespace calve
