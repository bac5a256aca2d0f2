#include "stream/monitor/exposition.h"

#include <vector>

#include "base/text.h"

namespace calve {
namespace {

std::string EscapeLabel(std::string_view value) {
  if (!IsUtf8(value)) return ToHex(value);
  std::string escaped;
  for (const char byte : value) {
    if (byte == '\\' || byte == '"' || byte == '\n') escaped += '\\';
    escaped += byte == '\n' ? 'n' : byte;
  }
  return escaped;
}

}  // namespace

void Exposition::Add(std::string_view name, std::string_view help, Labels labels, double value) {
  std::string& family = families_[std::string(name)];
  if (family.empty()) {
    family = Format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, name.ends_with("_total") ? "counter" : "gauge");
  }
  std::vector<std::string> pairs;
  pairs.reserve(labels.size());
  for (const auto& [label, text] : labels) pairs.push_back(Format("{}=\"{}\"", label, EscapeLabel(text)));
  family += pairs.empty() ? Format("{} {}\n", name, value) : Format("{}{{{}}} {}\n", name, Join(pairs, ","), value);
}

std::string Exposition::Text() const {
  std::string text;
  for (const auto& [name, family] : families_) text += family;
  return text;
}

}  // namespace calve
