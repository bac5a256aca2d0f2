#include "base/json_reader.h"

#include <simdjson.h>

#include <bit>

#include "base/error.h"
#include "base/limits.h"

namespace calve {
namespace {

using JsonElement = simdjson::dom::element;
using JsonHandle = std::array<uintptr_t, 2>;

// One level of a schema takes up to four levels of JSON; the document around the schema takes a few more.
constexpr size_t kJsonLevelsPerSchemaLevel = 4;
constexpr size_t kJsonLevelsAroundSchema = 24;

JsonElement ElementOf(JsonHandle handle) { return std::bit_cast<JsonElement>(handle); }
JsonHandle HandleOf(JsonElement element) { return std::bit_cast<JsonHandle>(element); }

// Searching when an error is raised spares every view from carrying its path.
std::optional<std::string> JsonPath(JsonElement from, JsonHandle target) {
  if (HandleOf(from) == target) return "";
  if (simdjson::dom::object object; from.get(object) == simdjson::SUCCESS) {
    for (const auto [key, value] : object) {
      if (const auto rest = JsonPath(value, target)) {
        const std::string quoted = Quote(key);
        return Format(".{}{}", std::string_view(quoted).substr(1, quoted.size() - 2), *rest);
      }
    }
  } else if (simdjson::dom::array array; from.get(array) == simdjson::SUCCESS) {
    size_t index = 0;
    for (const JsonElement item : array) {
      if (const auto rest = JsonPath(item, target)) return Format("[{}]{}", index, *rest);
      ++index;
    }
  }
  return std::nullopt;
}

template <typename T>
T JsonAs(const JsonView& view, JsonHandle handle, std::string_view expected) {
  T value{};
  if (ElementOf(handle).get(value) != simdjson::SUCCESS) view.Reject(Format("expected {}", expected));
  return value;
}

}  // namespace

struct JsonDocument::Parsed {
  simdjson::dom::document document;
};

JsonDocument::JsonDocument(std::string_view text) : parsed_(std::make_unique<Parsed>()) {
  const int32_t nesting = ProcessLimits().nesting;
  simdjson::dom::parser parser;
  simdjson::error_code error =
      parser.allocate(text.size(), (kJsonLevelsPerSchemaLevel * nesting) + kJsonLevelsAroundSchema);
  if (text.empty()) error = simdjson::EMPTY;
  if (error == simdjson::SUCCESS)
    error = parser.parse_into_document(parsed_->document, text.data(), text.size()).error();
  if (error == simdjson::DEPTH_ERROR) {
    Fail(ErrorKind::kInvalid, "nested more than {} levels deep. Raise the limit with --max-nesting", nesting);
  }
  if (error != simdjson::SUCCESS) Fail(ErrorKind::kInvalid, "not valid JSON ({})", simdjson::error_message(error));
}

JsonDocument::~JsonDocument() = default;

JsonView JsonDocument::root() const {
  const JsonHandle root = HandleOf(parsed_->document.root());
  return {root, root};
}

bool JsonView::is_null() const { return ElementOf(value_).is_null(); }
bool JsonView::is_string() const { return ElementOf(value_).is_string(); }
bool JsonView::is_array() const { return ElementOf(value_).is_array(); }
bool JsonView::is_object() const { return ElementOf(value_).is_object(); }

bool JsonView::Bool() const { return JsonAs<bool>(*this, value_, "true or false"); }
int64_t JsonView::Long() const { return JsonAs<int64_t>(*this, value_, "an integer"); }
std::string_view JsonView::String() const { return JsonAs<std::string_view>(*this, value_, "a string"); }

int64_t JsonView::Id() const {
  uint64_t bits = 0;
  return ElementOf(value_).get(bits) == simdjson::SUCCESS ? static_cast<int64_t>(bits) : Long();
}

int32_t JsonView::Int() const {
  const int64_t number = Long();
  if (!std::in_range<int32_t>(number)) Reject(Format("{} does not fit in 32 bits", number));
  return static_cast<int32_t>(number);
}

std::vector<JsonView> JsonView::Items() const {
  const auto array = JsonAs<simdjson::dom::array>(*this, value_, "an array");
  std::vector<JsonView> items;
  items.reserve(array.size());
  for (const JsonElement item : array) items.push_back({root_, HandleOf(item)});
  return items;
}

std::vector<std::pair<std::string_view, JsonView>> JsonView::Members() const {
  const auto object = JsonAs<simdjson::dom::object>(*this, value_, "an object");
  std::vector<std::pair<std::string_view, JsonView>> members;
  members.reserve(object.size());
  for (const auto [key, value] : object) members.emplace_back(key, JsonView(root_, HandleOf(value)));
  return members;
}

std::string JsonView::Text() const { return simdjson::minify(ElementOf(value_)); }

std::optional<JsonView> JsonView::Find(std::string_view key) const {
  JsonElement member;
  if (JsonAs<simdjson::dom::object>(*this, value_, "an object").at_key(key).get(member) != simdjson::SUCCESS ||
      member.is_null()) {
    return std::nullopt;
  }
  return JsonView(root_, HandleOf(member));
}

JsonView JsonView::Get(std::string_view key) const {
  const std::optional<JsonView> member = Find(key);
  if (!member) Reject(Format("the key {} is missing", Quote(key)));
  return *member;
}

std::optional<int32_t> JsonView::FindInt(std::string_view key) const { return Find(key).transform(&JsonView::Int); }
std::optional<int64_t> JsonView::FindLong(std::string_view key) const { return Find(key).transform(&JsonView::Long); }

std::string JsonView::StringOrEmpty(std::string_view key) const {
  return std::string(Find(key).transform(&JsonView::String).value_or(""));
}

std::vector<JsonView> JsonView::ItemsOrEmpty(std::string_view key) const {
  const std::optional<JsonView> member = Find(key);
  return member ? member->Items() : std::vector<JsonView>();
}

void JsonView::Reject(std::string_view cause) const {
  const std::string path = JsonPath(ElementOf(root_), value_).value_or("");
  if (path.empty()) Fail(ErrorKind::kInvalid, "{}", cause);
  Fail(ErrorKind::kInvalid, "{}: {}", path.substr(path.starts_with('.') ? 1 : 0), cause);
}

}  // namespace calve
