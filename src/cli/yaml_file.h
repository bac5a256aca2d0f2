#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <string_view>
#include <vector>

namespace calve {

// A YAML file of settings, whose values may name environment variables and may be secrets. A fault is a kUsage error
// that gives the line, and never a value.
class YamlFile {
 public:
  // `kind` is for messages, as "job file". The path may be a pipe, as from a secret store.
  YamlFile(std::string path, std::string kind) : path_(std::move(path)), kind_(std::move(kind)) {}

  // Reads its one document.
  YAML::Node Parse() const;

  std::string KeyText(const YAML::Node& key) const;

  // One value of `key`, with ${NAME} and ${NAME:-default} expanded. Those names are added to `variables`.
  std::string Text(const YAML::Node& key, const YAML::Node& value, std::vector<std::string>& variables) const;

  std::string Place(const YAML::Mark& mark) const;
  [[noreturn]] void Refuse(const YAML::Node& node, std::string_view cause) const;

 private:
  std::string ReadText() const;
  std::string Expand(const YAML::Node& value, std::vector<std::string>& variables) const;

  std::string path_;
  std::string kind_;
};

}  // namespace calve
