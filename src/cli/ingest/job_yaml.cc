#include "cli/ingest/job_yaml.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "cli/yaml_file.h"

namespace calve {
namespace {

class JobReader : private YamlFile {
 public:
  explicit JobReader(const std::string& path) : YamlFile(path, "job file"), path_(path) {}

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
  void ReadValues(const YAML::Node& key, const YAML::Node& value, JobEntry& entry) const {
    if (value.IsSequence()) {
      entry.shape = JobEntry::Shape::kList;
      for (const YAML::Node& item : value) entry.values.push_back(Text(key, item, entry.variables));
    } else if (value.IsMap()) {
      entry.shape = JobEntry::Shape::kMap;
      std::set<std::string> seen;
      for (const auto& member : value) {
        const std::string name = KeyText(member.first);
        if (name.contains('=')) Refuse(member.first, "write each as `KEY: VALUE`");
        if (!seen.insert(name).second) Refuse(member.first, Format("{} is given twice", Quote(name)));
        entry.values.push_back(Format("{}={}", name, Text(member.first, member.second, entry.variables)));
      }
    } else {
      entry.values.push_back(Text(key, value, entry.variables));
    }
  }

  std::string path_;
};

}  // namespace

std::vector<JobEntry> ReadJobFile(const std::string& path) { return JobReader(path).Read(); }

}  // namespace calve
