#pragma once

#include <memory>
#include <string>

#include "catalog/config.h"

// What open.cc gives to each back end.
namespace calve {

struct BackEndConfig {
  std::string name;
  Properties properties;
  std::shared_ptr<Storage> storage;  // Opened with the properties.
  Runtime runtime;

  // The property `warehouse` as a location, with a local path made absolute. Empty if it is not set.
  std::string Warehouse() const;
};

}  // namespace calve
