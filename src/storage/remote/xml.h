#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace calve {

// An element of a store's answer.
struct XmlElement {
  std::string name;
  std::string text;  // If it has no children.
  std::vector<XmlElement> children;

  const XmlElement* Find(std::string_view child) const;
  std::string TextOf(std::string_view child) const;  // "" if there is none.
};

// The root, or nothing if the text is not XML.
std::optional<XmlElement> ParseXml(const std::string& text);

std::string EscapeForXml(std::string_view text);

}  // namespace calve
