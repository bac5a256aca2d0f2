#include "stream/cdc/payload_reader.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "stream/source/chunk.h"

namespace calve {
namespace {

bool SkipPrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

}  // namespace

Verdict PayloadReader::OpenCopy(std::string_view bytes, PayloadDecoder* decoder) {
  copy_.assign(bytes).append(kChunkPadding, ' ');
  return Open({copy_.data(), bytes.size()}, decoder, true);
}

Verdict PayloadReader::Open(std::string_view bytes, PayloadDecoder* decoder, bool unwraps) {
  text_ = bytes;
  type_.reset();
  type_name_ = {};
  is_as_it_came_ = false;
  if (decoder != nullptr && decoder->Takes(bytes)) {
    decoded_.json.clear();
    decoded_.schema.reset();
    if (std::optional<std::string> fault = decoder->Decode(bytes, decoded_))
      return Refusal{.reason = *std::move(fault)};
    decoded_.json.append(kChunkPadding, ' ');
    text_ = {decoded_.json.data(), decoded_.json.size() - kChunkPadding};
    return decoded_.schema ? UseSchema(*decoded_.schema, decoded_.schema) : std::nullopt;
  }
  std::string_view schema;
  is_as_it_came_ = !unwraps || !Unwrap(schema);
  return is_as_it_came_ || schema == "null" ? std::nullopt : UseSchema(schema, nullptr);
}

bool PayloadReader::Unwrap(std::string_view& schema) {
  // Most often it is the last schema again, as Connect writes it. That is most of the message, and needs no parsing.
  if (std::string_view rest = text_; !schemas_.empty() && SkipPrefix(rest, R"({"schema":)") &&
                                     SkipPrefix(rest, *schemas_.front().text) && SkipPrefix(rest, R"(,"payload":)") &&
                                     rest.ends_with('}')) {
    schema = *schemas_.front().text;
    text_ = Trim(rest.substr(0, rest.size() - 1));
    return true;
  }
  std::string_view start = Trim(text_);
  if (!SkipPrefix(start, "{") || !(Trim(start).starts_with(R"("schema")") || Trim(start).starts_with(R"("payload")"))) {
    return false;
  }
  simdjson::ondemand::document document;
  if (parser_.iterate(text_, text_.size() + kChunkPadding).get(document) != simdjson::SUCCESS) return false;
  std::string_view payload;
  for (auto field : document.get_object()) {
    std::string_view key;
    if (field.escaped_key().get(key) != simdjson::SUCCESS || (key != "schema" && key != "payload")) return false;
    std::string_view& part = key == "schema" ? schema : payload;
    if (!part.empty() || field.value().raw_json().get(part) != simdjson::SUCCESS) return false;
    part = Trim(part);
  }
  // Records of other kinds have these two names as well.
  const bool is_connect = schema.starts_with('{') && schema.contains(R"("type")") &&
                          (schema.contains(R"("optional")") || schema.contains(R"("field")"));
  if (payload.empty() || !document.at_end() || (schema != "null" && !is_connect)) return false;
  text_ = payload;
  return true;
}

Verdict PayloadReader::UseSchema(std::string_view text, std::shared_ptr<const std::string> shared) {
  constexpr size_t kMostKept = 64;
  auto known = std::ranges::find_if(
      schemas_, [&](const KnownSchema& schema) { return schema.text->data() == text.data() || *schema.text == text; });
  if (known == schemas_.end()) {
    const std::string padded = std::string(text).append(kChunkPadding, ' ');
    JsonTreeParser tree;
    if (const std::optional<std::string> fault = tree.Parse({padded.data(), text.size()})) {
      return Refuse("the schema is {}", *fault);
    }
    try {
      auto type = std::make_shared<const SourceType>(ReadConnectSchema(tree.root()));
      if (schemas_.size() == kMostKept) schemas_.pop_back();
      known = schemas_.insert(schemas_.end(),
                              {.text = shared ? std::move(shared) : std::make_shared<const std::string>(text),
                               .type = std::move(type),
                               .name = std::string(tree.root().TextOf("name"))});
    } catch (const Error& error) {
      return Refuse("the schema cannot be read: {}", error.what());
    }
  }
  std::rotate(schemas_.begin(), known, known + 1);
  type_ = schemas_.front().type;
  type_name_ = schemas_.front().name;
  return std::nullopt;
}

}  // namespace calve
