#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Where the server may read and write.
namespace calve {

// The folders that hold a catalog's tables. Thread-safe.
class Warehouse {
 public:
  explicit Warehouse(const std::vector<std::string>& roots);

  // One spelling for a location that is a root or lies in one; nothing for any other. Nothing also if the way there has
  // a . or .. in it, or a symbolic link below the root.
  std::optional<std::string> Resolve(std::string_view location) const;

  // Whether it is spelled as lying in a root, wherever it leads.
  bool Claims(std::string_view location) const;

  bool IsRoot(std::string_view resolved) const;

 private:
  struct Root {
    std::string spelling;
    std::string resolved;
  };

  const Root* RootOf(std::string_view plain) const;

  std::vector<Root> roots_;
};

// The whole of a warehouse, or some folders in it. A root itself and the files directly in it, such as the embedded
// catalog's database, are part of no area.
class Area {
 public:
  static Area Whole(std::shared_ptr<const Warehouse> warehouse) { return {std::move(warehouse), true}; }
  static Area Empty(std::shared_ptr<const Warehouse> warehouse) { return {std::move(warehouse), false}; }

  // Does nothing for a folder that could not be part of an area.
  void Add(std::string_view folder);

  bool HasFolder(std::string_view location) const;
  bool HasFile(std::string_view location) const;

  // Each is a refusal unless the area has it. `what` is for the message, as "the manifest list".
  void RequireFolder(std::string_view what, std::string_view location) const;
  void RequireFile(std::string_view what, std::string_view location) const;

  const Warehouse& warehouse() const { return *warehouse_; }

 private:
  Area(std::shared_ptr<const Warehouse> warehouse, bool is_whole)
      : warehouse_(std::move(warehouse)), is_whole_(is_whole) {}

  bool Covers(std::string_view resolved_folder) const;
  [[noreturn]] void RefuseLocation(std::string_view what, std::string_view location, bool is_file) const;

  std::shared_ptr<const Warehouse> warehouse_;
  bool is_whole_;
  std::vector<std::string> folders_;  // Resolved.
};

// Whether a path has . or .. as one of its parts.
bool HasDotSegment(std::string_view path);

}  // namespace calve
