#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/catalog.h"
#include "catalog/http/service.h"

namespace calve {

inline constexpr std::string_view kNessieTable = "ICEBERG_TABLE";
inline constexpr std::string_view kNessieView = "ICEBERG_VIEW";
inline constexpr std::string_view kNessieNamespace = "NAMESPACE";

using NessieKey = std::vector<std::string>;

// What a key holds. The type is empty if it holds nothing.
struct NessieContent {
  std::string type;
  std::string id;
  std::string metadata_location;
  Properties properties;  // Of a namespace.
  std::string json;
};

// Some keys of the reference at one of its commits.
struct NessieReading {
  std::string reference;
  std::string hash;
  bool is_branch = false;
  std::vector<NessieContent> contents;  // In the order of the keys.
};

struct NessieOperation {
  NessieKey key;
  std::string content_json;  // Empty to delete.
};

// The keys of one reference. Thread-safe.
class NessieTree {
 public:
  // Asks no server.
  NessieTree(const Properties& properties, Runtime runtime);

  std::string Describe() const;

  NessieReading Read(const std::vector<NessieKey>& keys);
  NessieContent Get(const NessieKey& key) { return Read({key}).contents.front(); }

  // The keys of this type directly under `parent`, sorted. kNotFound if that is no namespace.
  std::vector<NessieKey> List(const NessieKey& parent, std::string_view type);

  // One commit. False, with nothing changed, if any of the keys has changed since `base`. Doubt is kOutcomeUnknown; a
  // namespace that is missing is kNotFound, and one that would go while in use is kConflict.
  bool Commit(const NessieReading& base, const std::string& message, const std::vector<NessieOperation>& operations);

 private:
  std::string ReferencePath() const;

  std::string reference_;  // Empty for the server's default.
  std::string hash_;       // Empty for its head.
  std::string author_;
  HttpService service_;
};

}  // namespace calve
