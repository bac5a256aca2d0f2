#include "avro/schema.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/json_reader.h"
#include "base/text.h"

namespace calve::avro {
namespace {

constexpr std::array<std::string_view, 14> kKindNames = {"null",   "boolean", "int",    "long",  "float",
                                                         "double", "bytes",   "string", "fixed", "enum",
                                                         "record", "array",   "map",    "union"};
constexpr std::array<std::string_view, 8> kShapingKeys = {"type",    "name",   "namespace", "size",
                                                          "symbols", "fields", "items",     "values"};

std::optional<Kind> ParseKind(std::string_view name) {
  if (name == "error") return Kind::kRecord;
  const auto* found = std::ranges::find(kKindNames, name);
  if (found == kKindNames.end() || name == "union") return std::nullopt;
  return static_cast<Kind>(found - kKindNames.begin());
}

Attributes ReadAttributes(const JsonView& json) {
  Attributes attributes;
  for (const auto& [key, value] : json.Members()) {
    if (!std::ranges::contains(kShapingKeys, key)) attributes.json.emplace(key, value.Text());
  }
  return attributes;
}

std::string FullName(std::string_view name, std::string_view space) {
  return name.contains('.') || space.empty() ? std::string(name) : Format("{}.{}", space, name);
}

class SchemaParser {
 public:
  explicit SchemaParser(std::vector<std::unique_ptr<Node>>& nodes) : nodes_(&nodes) {}

  const Node* Parse(const JsonView& json, std::string_view space) {
    if (json.is_array()) return ParseUnion(json, space);
    const JsonView type = json.is_string() ? json : json.Get("type");
    if (!type.is_string()) return Parse(type, space);
    const std::optional<Kind> kind = ParseKind(type.String());
    if (!kind || (json.is_string() && *kind > Kind::kString)) return FindNamed(type, space);

    Node& node = NewNode(*kind);
    if (json.is_object()) node.attributes = ReadAttributes(json);
    if (*kind == Kind::kArray || *kind == Kind::kMap) {
      node.items = Parse(json.Get(*kind == Kind::kArray ? "items" : "values"), space);
    } else if (*kind > Kind::kString) {
      ParseNamed(json, space, node);
    }
    return &node;
  }

 private:
  Node& NewNode(Kind kind) {
    return *nodes_->emplace_back(std::make_unique<Node>(Node{.kind = kind, .takes_no_bytes = kind == Kind::kNull}));
  }

  const Node* FindNamed(const JsonView& name, std::string_view space) const {
    auto found = named_.find(FullName(name.String(), space));
    if (found == named_.end()) found = named_.find(name.String());
    if (found == named_.end()) name.Reject(Format("the type {} is not defined", Quote(name.String())));
    return found->second;
  }

  const Node* ParseUnion(const JsonView& json, std::string_view space) {
    Node& node = NewNode(Kind::kUnion);
    for (const JsonView& branch : json.Items()) {
      node.branches.push_back(Parse(branch, space));
      if (node.branches.back()->kind == Kind::kUnion) branch.Reject("a union cannot hold a union");
    }
    return &node;
  }

  // Some writers define a name again in place of referring to it, so the later definition simply takes over.
  void ParseNamed(const JsonView& json, std::string_view space, Node& node) {
    node.name =
        FullName(json.Get("name").String(), json.Find("namespace").transform(&JsonView::String).value_or(space));
    named_[node.name] = &node;
    if (node.kind == Kind::kFixed) {
      node.size = json.Get("size").Int();
      if (node.size < 0) json.Get("size").Reject("a size cannot be negative");
      node.takes_no_bytes = node.size == 0;
    } else if (node.kind == Kind::kEnum) {
      for (const JsonView& symbol : json.Get("symbols").Items()) node.symbols.emplace_back(symbol.String());
    } else {
      ParseRecordFields(json, node);
    }
  }

  void ParseRecordFields(const JsonView& json, Node& record) {
    const size_t dot = record.name.rfind('.');
    const std::string_view space = std::string_view(record.name).substr(0, dot == std::string::npos ? 0 : dot);
    for (const JsonView& field : json.Get("fields").Items()) {
      record.fields.push_back({.name = std::string(field.Get("name").String()),
                               .type = Parse(field.Get("type"), space),
                               .attributes = ReadAttributes(field)});
    }
    record.takes_no_bytes = std::ranges::all_of(record.fields, &Node::takes_no_bytes, &RecordField::type);
  }

  std::vector<std::unique_ptr<Node>>* nodes_;
  std::map<std::string, const Node*, std::less<>> named_;
};

}  // namespace

std::string_view KindName(Kind kind) { return kKindNames[static_cast<size_t>(kind)]; }

std::optional<int32_t> Attributes::FindInt(std::string_view key) const {
  const auto found = json.find(key);
  const std::optional<int64_t> number = found == json.end() ? std::nullopt : ParseInteger(found->second);
  if (!number || !std::in_range<int32_t>(*number)) return std::nullopt;
  return static_cast<int32_t>(*number);
}

std::optional<std::string> Attributes::FindString(std::string_view key) const {
  const auto found = json.find(key);
  if (found == json.end() || !found->second.starts_with('"')) return std::nullopt;
  return std::string(JsonDocument(found->second).root().String());
}

Schema::Schema(std::string_view json) : root_(SchemaParser(nodes_).Parse(JsonDocument(json).root(), "")) {}

}  // namespace calve::avro
