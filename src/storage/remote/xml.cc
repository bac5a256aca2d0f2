#include "storage/remote/xml.h"

#include <aws/core/utils/xml/XmlSerializer.h>

#include <algorithm>

#include "base/text.h"

namespace calve {
namespace {

// The parser bounds the depth.
XmlElement ToElement(const Aws::Utils::Xml::XmlNode& node) {
  XmlElement element{.name = node.GetName()};
  for (auto child = node.FirstChild(); !child.IsNull(); child = child.NextNode()) {
    element.children.push_back(ToElement(child));
  }
  if (element.children.empty()) element.text = Aws::Utils::Xml::DecodeEscapedXmlText(node.GetText());
  return element;
}

}  // namespace

const XmlElement* XmlElement::Find(std::string_view child) const {
  const auto found = std::ranges::find(children, child, &XmlElement::name);
  return found == children.end() ? nullptr : &*found;
}

std::string XmlElement::TextOf(std::string_view child) const {
  const XmlElement* found = Find(child);
  return found == nullptr ? "" : found->text;
}

std::optional<XmlElement> ParseXml(const std::string& text) {
  const auto document = Aws::Utils::Xml::XmlDocument::CreateFromXmlString(text);
  if (!document.WasParseSuccessful() || document.GetRootElement().IsNull()) return std::nullopt;
  return ToElement(document.GetRootElement());
}

std::string EscapeForXml(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (std::string_view("<>&\"'\r\n\t").contains(letter)) {
      escaped += Format("&#{};", static_cast<int>(letter));
    } else {
      escaped += letter;
    }
  }
  return escaped;
}

}  // namespace calve
