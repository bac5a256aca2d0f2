#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Reads schemas and other small JSON documents. Every fault is a kInvalid error that gives the path to the value, as in
// "snapshots[2].snapshot-id: expected an integer".
namespace calve {

class JsonDocument;

// A view of one value. It and the strings that it returns live as long as the document.
class JsonView {
 public:
  bool is_null() const;
  bool is_string() const;
  bool is_array() const;
  bool is_object() const;

  bool Bool() const;
  int32_t Int() const;
  int64_t Long() const;
  int64_t Id() const;  // As Long(), but an unsigned 64-bit number, which some writers make, is taken by its bits.
  std::string_view String() const;
  std::vector<JsonView> Items() const;
  std::vector<std::pair<std::string_view, JsonView>> Members() const;

  // The value as compact JSON.
  std::string Text() const;

  // Members of an object. One that is null counts as absent; only Get() fails for that.
  JsonView Get(std::string_view key) const;
  std::optional<JsonView> Find(std::string_view key) const;
  std::optional<int32_t> FindInt(std::string_view key) const;
  std::optional<int64_t> FindLong(std::string_view key) const;
  std::string StringOrEmpty(std::string_view key) const;
  std::vector<JsonView> ItemsOrEmpty(std::string_view key) const;

  [[noreturn]] void Reject(std::string_view cause) const;

 private:
  friend class JsonDocument;
  using Handle = std::array<uintptr_t, 2>;  // The parser's own reference, whose header is slow to compile.

  JsonView(Handle root, Handle value) : root_(root), value_(value) {}

  Handle root_;
  Handle value_;
};

class JsonDocument {
 public:
  // Refuses nesting deeper than a schema within Limits::nesting needs.
  explicit JsonDocument(std::string_view text);
  ~JsonDocument();

  JsonView root() const;

 private:
  struct Parsed;
  std::unique_ptr<Parsed> parsed_;
};

}  // namespace calve
