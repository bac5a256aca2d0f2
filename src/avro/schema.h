#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace calve::avro {

enum class Kind : uint8_t {
  kNull,
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kBytes,
  kString,
  kFixed,
  kEnum,
  kRecord,
  kArray,
  kMap,
  kUnion,
};

std::string_view KindName(Kind kind);

// The keys of a type or field that do not shape its encoding, such as "logicalType" and "default", with JSON values.
struct Attributes {
  std::map<std::string, std::string, std::less<>> json;

  // Each gives nothing if the key is absent or holds something else.
  std::optional<int32_t> FindInt(std::string_view key) const;
  std::optional<std::string> FindString(std::string_view key) const;
};

struct Node;

struct RecordField {
  std::string name;
  const Node* type = nullptr;
  Attributes attributes;
};

// One type. A named type is a single node however often it is used, and may contain itself, so a walk over nodes must
// bound its own depth and work.
struct Node {
  Kind kind = Kind::kNull;
  std::string name;                   // fixed, enum, record: with its namespace
  int32_t size = 0;                   // fixed
  std::vector<std::string> symbols;   // enum
  std::vector<RecordField> fields;    // record
  const Node* items = nullptr;        // array, map
  std::vector<const Node*> branches;  // union
  Attributes attributes;
  bool takes_no_bytes = false;
};

// Owns its nodes, which stay in place when it is moved.
class Schema {
 public:
  // A fault is a kInvalid error. The spelling of names is not checked, as writers differ on it.
  explicit Schema(std::string_view json);

  const Node& root() const { return *root_; }

 private:
  std::vector<std::unique_ptr<Node>> nodes_;
  const Node* root_ = nullptr;
};

}  // namespace calve::avro
