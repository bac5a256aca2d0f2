#pragma once

#include <map>
#include <string>
#include <vector>

#include "simulation/process.h"
#include "table/table.h"

namespace calve::simulation {

enum class Workload : uint8_t {
  kAppend,
  kUpsert,   // Each file has keys of its own, since files have no order among them.
  kOrdered,  // All share their keys, and the greatest version wins.
};

// The input files, and the rows that a table must have for the positions that it records in them.
class Model {
 public:
  // `has_patches`: some upserts leave a column as it was.
  Model(World& world, Workload workload, bool has_patches, bool has_bad_lines);

  static std::string FolderOf(std::string_view stream);

  // Adds lines to one of the stream's files.
  void Write(const std::string& stream, int file, int lines);

  // Each notes a failure in the world where the table differs.
  void CheckRows(const Table& table) const;
  void CheckAllIsLoaded(const Table& table) const;
  void CheckDeadLetters(const Table& letters) const;

 private:
  using Row = std::map<std::string, std::string>;  // The columns that are not null, as JSON.

  struct Line {
    enum class Kind : uint8_t { kRow, kDelete, kPatch, kBad };
    Kind kind = Kind::kRow;
    int64_t key = 0;
    int64_t version = 0;
    Row row;
  };

  Line MakeLine(const std::string& stream, const std::string& file);
  std::string TextOf(const Line& line) const;
  std::map<int64_t, Line> Apply(const std::map<std::string, int64_t>& lines_taken) const;
  void Compare(std::string_view what, std::vector<std::string> found, std::vector<std::string> expected) const;

  World& world_;
  Workload workload_;
  bool has_patches_;
  bool has_bad_lines_;
  std::map<std::string, std::vector<Line>> files_;
  int64_t lines_ = 0;
};

}  // namespace calve::simulation
