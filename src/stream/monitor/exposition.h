#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace calve {

// Builds a page in Prometheus's text format from samples in any order.
class Exposition {
 public:
  using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  // A name that ends in _total is a counter's, and any other a gauge's. `help` is one line.
  void Add(std::string_view name, std::string_view help, Labels labels, double value);

  std::string Text() const;

 private:
  std::map<std::string, std::string> families_;
};

}  // namespace calve
