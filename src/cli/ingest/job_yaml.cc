#include "cli/ingest/job_yaml.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <set>

#include "base/error.h"

namespace calve {
namespace {

constexpr size_t kLargestJobFile = size_t{1} << 20;

// It may be a pipe, as from a secret store.
std::string ReadJobText(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(kLargestJobFile + 1, '\0');
  if (file) file.read(text.data(), std::ssize(text));
  if (!file.is_open() || file.bad()) FailWithErrno(errno, "read the job file", path);
  text.resize(file.gcount());
  if (text.size() > kLargestJobFile) Fail(ErrorKind::kUsage, "{} is too large for a job file: over 1 MiB", path);
  return text;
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

class JobReader {
 public:
  explicit JobReader(std::string path) : path_(std::move(path)) {}

  std::vector<JobEntry> Read() const {
    const YAML::Node root = Parse();
    if (!root.IsMap()) Fail(ErrorKind::kUsage, "{} must hold `key: value` lines, such as `table: demo.events`", path_);
    std::vector<JobEntry> entries;
    std::set<std::string> seen;
    for (const auto& member : root) {
      JobEntry entry{.key = KeyText(member.first), .place = Place(member.first.Mark())};
      std::ranges::replace(entry.key, '_', '-');
      if (entry.key == "sources") entry.key = "source";
      if (!seen.insert(entry.key).second) Refuse(member.first, Format("{} is given twice", Quote(entry.key)));
      ReadValues(member.first, member.second, entry);
      entries.push_back(std::move(entry));
    }
    return entries;
  }

 private:
  std::string Place(const YAML::Mark& mark) const { return Format("{}, line {}", path_, mark.line + 1); }

  [[noreturn]] void Refuse(const YAML::Node& node, std::string_view cause) const {
    Fail(ErrorKind::kUsage, "{}: {}", Place(node.Mark()), cause);
  }

  YAML::Node Parse() const {
    const std::string text = ReadJobText(path_);
    try {
      std::vector<YAML::Node> documents = YAML::LoadAll(text);
      const auto is_there = [](const YAML::Node& document) { return !document.IsNull(); };
      if (std::ranges::count_if(documents, is_there) > 1)
        Refuse(documents.back(), "a job file holds one YAML document");
      const auto found = std::ranges::find_if(documents, is_there);
      return found != documents.end() ? *found : YAML::Node();
    } catch (const YAML::Exception& error) {
      // What follows a colon in the library's message is the file's own text.
      Fail(ErrorKind::kUsage, "{}: this is not YAML ({}). {}", Place(error.mark),
           error.msg.substr(0, error.msg.find(':')), LikelyYamlSlip(text));
    }
  }

  // YAML reads the name of the flag --null as no text at all.
  std::string KeyText(const YAML::Node& key) const {
    if (key.IsNull()) return "null";
    if (!key.IsScalar()) Refuse(key, "a key must be a word");
    return key.Scalar();
  }

  void ReadValues(const YAML::Node& key, const YAML::Node& value, JobEntry& entry) const {
    if (value.IsSequence()) {
      entry.shape = JobEntry::Shape::kList;
      for (const YAML::Node& item : value) entry.values.push_back(Text(key, item, entry));
    } else if (value.IsMap()) {
      entry.shape = JobEntry::Shape::kMap;
      std::set<std::string> seen;
      for (const auto& member : value) {
        const std::string name = KeyText(member.first);
        if (name.contains('=')) Refuse(member.first, "write each as `KEY: VALUE`");
        if (!seen.insert(name).second) Refuse(member.first, Format("{} is given twice", Quote(name)));
        entry.values.push_back(Format("{}={}", name, Text(member.first, member.second, entry)));
      }
    } else {
      entry.values.push_back(Text(key, value, entry));
    }
  }

  std::string Text(const YAML::Node& key, const YAML::Node& value, JobEntry& entry) const {
    if (value.IsNull()) Refuse(key, "a value is missing. For the text null, ~ or -, use quotes");
    if (!value.IsScalar()) Refuse(value, "expected one value, not a list or map");
    if (value.Scalar().contains('\0')) Refuse(value, "a value cannot hold a zero byte");
    if (value.Tag() != "?" && value.Tag() != "!" && !value.Tag().starts_with("tag:yaml.org")) {
      Refuse(value, "a value that starts with ! needs quotes");
    }
    return Expand(value, entry);
  }

  // What a variable holds is never parsed or expanded.
  std::string Expand(const YAML::Node& value, JobEntry& entry) const {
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
      entry.variables.push_back(name);
      rest.remove_prefix(end + 1);
    }
    return expanded.append(rest);
  }

  std::string path_;
};

}  // namespace

std::vector<JobEntry> ReadJobFile(const std::string& path) { return JobReader(path).Read(); }

}  // namespace calve
