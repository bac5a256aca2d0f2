#include "cli/yaml_file.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <fstream>

#include "base/error.h"

namespace calve {
namespace {

constexpr size_t kLargestYamlFile = size_t{1} << 20;

std::string WithArticle(const std::string& noun) {
  return Format("{} {}", noun.find_first_of("aeiou") == 0 ? "an" : "a", noun);
}

std::string_view LikelyYamlSlip(std::string_view text) {
  if (text.contains("\n\t")) return "Indent with spaces, not tabs";
  if (text.contains("\xC2\xA0")) return "The file has a no-break space; type a plain one";
  if (text.contains("```")) return "Remove the ``` lines";
  if (text.contains('\r') && !text.contains('\n')) return "End its lines with LF or CRLF, not CR";
  return "Values with * : # or { need quotes";
}

bool IsVariableName(std::string_view name) {
  const auto fits = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  return !name.empty() && std::ranges::all_of(name, fits);
}

}  // namespace

std::string YamlFile::ReadText() const {
  std::ifstream file(path_, std::ios::binary);
  std::string text(kLargestYamlFile + 1, '\0');
  if (file) file.read(text.data(), std::ssize(text));
  if (!file.is_open() || file.bad()) FailWithErrno(errno, Format("read the {}", kind_), path_);
  text.resize(file.gcount());
  if (text.size() > kLargestYamlFile)
    Fail(ErrorKind::kUsage, "{} is too large for {}: over 1 MiB", path_, WithArticle(kind_));
  return text;
}

std::string YamlFile::Place(const YAML::Mark& mark) const { return Format("{}, line {}", path_, mark.line + 1); }

void YamlFile::Refuse(const YAML::Node& node, std::string_view cause) const {
  Fail(ErrorKind::kUsage, "{}: {}", Place(node.Mark()), cause);
}

YAML::Node YamlFile::Parse() const {
  const std::string text = ReadText();
  try {
    std::vector<YAML::Node> documents = YAML::LoadAll(text);
    const auto is_there = [](const YAML::Node& document) { return !document.IsNull(); };
    if (std::ranges::count_if(documents, is_there) > 1)
      Refuse(documents.back(), Format("{} holds one YAML document", WithArticle(kind_)));
    const auto found = std::ranges::find_if(documents, is_there);
    return found != documents.end() ? *found : YAML::Node();
  } catch (const YAML::Exception& error) {
    // What follows a colon in the library's message is the file's own text.
    Fail(ErrorKind::kUsage, "{}: this is not YAML ({}). {}", Place(error.mark),
         error.msg.substr(0, error.msg.find(':')), LikelyYamlSlip(text));
  }
}

// YAML reads the name of the flag --null as no text at all.
std::string YamlFile::KeyText(const YAML::Node& key) const {
  if (key.IsNull()) return "null";
  if (!key.IsScalar()) Refuse(key, "a key must be a word");
  return key.Scalar();
}

std::string YamlFile::Text(const YAML::Node& key, const YAML::Node& value, std::vector<std::string>& variables) const {
  if (value.IsNull()) Refuse(key, "a value is missing. For the text null, ~ or -, use quotes");
  if (!value.IsScalar()) Refuse(value, "expected one value, not a list or map");
  if (value.Scalar().contains('\0')) Refuse(value, "a value cannot hold a zero byte");
  if (value.Tag() != "?" && value.Tag() != "!" && !value.Tag().starts_with("tag:yaml.org")) {
    Refuse(value, "a value that starts with ! needs quotes");
  }
  return Expand(value, variables);
}

// What a variable holds is never parsed or expanded.
std::string YamlFile::Expand(const YAML::Node& value, std::vector<std::string>& variables) const {
  std::string expanded;
  std::string_view rest = value.Scalar();
  for (size_t start = rest.find("${"); start != std::string_view::npos; start = rest.find("${")) {
    expanded += rest.substr(0, start);
    const bool is_escaped = start > 0 && rest[start - 1] == '$';
    rest.remove_prefix(start + 2);
    if (is_escaped) {
      expanded += '{';
      continue;
    }
    const size_t end = rest.find('}');
    const std::string_view inside = rest.substr(0, end);
    const size_t fallback = inside.find(":-");
    const std::string name(inside.substr(0, fallback));
    if (end == std::string_view::npos || !IsVariableName(name)) {
      Refuse(value, "write a variable as ${NAME} or ${NAME:-default}, and the text ${ as $${");
    }
    const char* set = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): no thread runs yet
    const bool falls_back = fallback != std::string_view::npos && (set == nullptr || *set == '\0');
    if (set == nullptr && !falls_back) Refuse(value, Format("the variable {} is not set", name));
    expanded += falls_back ? inside.substr(fallback + 2) : set;
    variables.push_back(name);
    rest.remove_prefix(end + 1);
  }
  return expanded.append(rest);
}

}  // namespace calve
