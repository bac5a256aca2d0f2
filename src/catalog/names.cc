#include "catalog/names.h"

#include <algorithm>

#include "base/error.h"

namespace calve {
namespace {

constexpr size_t kLongestFolderName = 255;

bool IsControlByte(char c) { return static_cast<unsigned char>(c) < 0x20 || c == 0x7F; }

// Takes one part from the front of `rest`. Nothing if it is malformed.
std::optional<std::string> TakePart(std::string_view& rest) {
  if (!rest.starts_with('`') && !rest.starts_with('"')) {
    std::string part(rest.substr(0, rest.find_first_of(".`\"")));
    rest.remove_prefix(part.size());
    return part;
  }
  const char quote = rest.front();
  std::string part;
  while (true) {
    const size_t close = rest.find(quote, 1);
    if (close == std::string_view::npos) return std::nullopt;
    part += rest.substr(1, close - 1);
    rest.remove_prefix(close + 1);
    if (!rest.starts_with(quote)) return part;
    part += quote;
  }
}

std::optional<Namespace> SplitName(std::string_view text) {
  if (!IsUtf8(text) || std::ranges::any_of(text, IsControlByte)) return std::nullopt;
  Namespace parts;
  while (true) {
    std::optional<std::string> part = TakePart(text);
    if (!part || part->empty()) return std::nullopt;
    parts.push_back(*std::move(part));
    if (text.empty()) return parts;
    if (!text.starts_with('.')) return std::nullopt;
    text.remove_prefix(1);
  }
}

}  // namespace

TableName ParseTableName(std::string_view text) {
  std::optional<Namespace> parts = SplitName(text);
  if (!parts || parts->size() < 2) {
    Fail(ErrorKind::kUsage, "{} is not a table name. Write NAMESPACE.NAME, as in demo.events", Quote(text));
  }
  std::string name = std::move(parts->back());
  parts->pop_back();
  return {.space = *std::move(parts), .name = std::move(name)};
}

Namespace ParseNamespace(std::string_view text) {
  std::optional<Namespace> parts = SplitName(text);
  if (!parts) Fail(ErrorKind::kUsage, "{} is not a namespace. Write names joined by dots, as in sales.eu", Quote(text));
  return *std::move(parts);
}

std::string NamespaceToString(const Namespace& space) {
  Namespace parts = space;
  for (std::string& part : parts) {
    if (part.find_first_of(".`\"") != std::string::npos) part = Format("`{}`", Join(Split(part, '`'), "``"));
  }
  return Join(parts, ".");
}

std::string ToString(const TableName& name) { return NamespaceToString(PartsOf(name)); }

Namespace PartsOf(const TableName& name) {
  Namespace parts = name.space;
  parts.push_back(name.name);
  return parts;
}

std::string FolderFor(std::string root, const Namespace& parts) {
  for (const std::string& part : parts) {
    if (part.empty() || part == "." || part == ".." || part.contains('/') || part.size() > kLongestFolderName ||
        std::ranges::any_of(part, IsControlByte)) {
      Fail(ErrorKind::kUsage,
           "{} cannot name a folder in the warehouse. Choose a name of 1 to {} bytes, other than . and .., without "
           "slashes or control characters",
           Quote(part), kLongestFolderName);
    }
    root = JoinLocation(root, part);
  }
  return root;
}

void FailNoNamespace(const Namespace& space) {
  Fail(ErrorKind::kNotFound, "there is no namespace {}. `calve list` shows what exists",
       Quote(NamespaceToString(space)));
}

void FailNoTable(const TableName& name) { Fail(ErrorKind::kNotFound, "there is no table {}", Quote(ToString(name))); }

void FailNoView(const TableName& name) { Fail(ErrorKind::kNotFound, "there is no view {}", Quote(ToString(name))); }

void FailNamespaceNotEmpty(const Namespace& space) {
  Fail(ErrorKind::kConflict, "the namespace {} is not empty. Remove what it holds first",
       Quote(NamespaceToString(space)));
}

void FailNameTaken(const TableName& name) {
  Fail(ErrorKind::kAlreadyExists, "{} exists already. Choose another name", Quote(ToString(name)));
}

void FailTableAndNamespace(const Namespace& parts) {
  Fail(ErrorKind::kUsage,
       "{} cannot be both a table and a namespace, as they would share a folder. Choose another name",
       Quote(NamespaceToString(parts)));
}

}  // namespace calve
