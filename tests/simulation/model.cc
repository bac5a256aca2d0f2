#include "simulation/model.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "base/text.h"
#include "stream/admin.h"
#include "table/scan.h"

namespace calve::simulation {
namespace {

using Cells = std::map<std::string, std::string>;

std::string ObjectOf(const Cells& row) {
  std::vector<std::string> members;
  for (const auto& [name, value] : row) members.push_back(Format("\"{}\":{}", name, value));
  return "{" + Join(members, ",") + "}";
}

std::vector<std::string> RowsOf(const Table& table, std::vector<std::string> columns) {
  std::vector<std::string> rows;
  if (!table.exists()) return rows;
  Scan(table, {.columns = std::move(columns)}).Read([&](const Batch& batch) {
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      Cells cells;
      for (int column = 0; column < batch->num_columns(); ++column) {
        const Value value = ValueAt(*batch->column(column), row);
        const std::string& name = batch->column_name(column);
        if (const auto* number = std::get_if<int64_t>(&value)) cells[name] = std::to_string(*number);
        if (const auto* text = std::get_if<std::string>(&value)) cells[name] = Format("\"{}\"", *text);
      }
      rows.push_back(ObjectOf(cells));
    }
  });
  return rows;
}

std::map<std::string, int64_t> LinesTaken(const Table& table) {
  std::map<std::string, int64_t> taken;
  if (!table.exists()) return taken;
  for (const StreamStatus& stream : ListStreams(table, std::nullopt)) {
    for (const auto& [location, position] : stream.files) taken[location] = position.lines;
  }
  return taken;
}

}  // namespace

Model::Model(World& world, Workload workload, bool has_patches, bool has_bad_lines)
    : world_(world), workload_(workload), has_patches_(has_patches), has_bad_lines_(has_bad_lines) {}

std::string Model::FolderOf(std::string_view stream) { return Format("{}/in/{}", Disk::kRoot, stream); }

Model::Line Model::MakeLine(const std::string& stream, const std::string& file) {
  constexpr int kKeys = 6;
  Dice& dice = world_.dice();
  const int64_t number = ++lines_;
  const bool is_first = files_[file].empty();  // It tells the format and the columns.
  if (has_bad_lines_ && !is_first && dice.OneIn(10)) return {.kind = Line::Kind::kBad};

  Line line{.key = number, .version = (dice.Below(1000) * int64_t{1000}) + number};
  if (workload_ != Workload::kAppend) line.key = dice.Below(kKeys);
  if (workload_ == Workload::kUpsert)
    line.key += static_cast<int64_t>(std::hash<std::string>()(file) % 100'000) * kKeys;
  line.row = {{"id", std::to_string(line.key)}, {"version", std::to_string(line.version)}};
  if (workload_ != Workload::kAppend && !is_first && dice.OneIn(5)) {
    line.kind = Line::Kind::kDelete;
    return line;
  }
  line.row["part"] = std::to_string(dice.Below(2));
  line.row["note"] = Format("\"note {}\"", number);
  // Streams race for the field ids of new columns.
  if (dice.OneIn(12)) line.row[Format("{}_{}", stream, dice.Below(2))] = std::to_string(number);
  if (has_patches_ && dice.OneIn(3) && Apply({{file, std::ssize(files_[file])}}).contains(line.key)) {
    line.kind = Line::Kind::kPatch;
    line.row["note"] = "\"__debezium_unavailable_value\"";
  }
  return line;
}

std::string Model::TextOf(const Line& line) const {
  if (line.kind == Line::Kind::kBad) return "{not JSON}";
  if (workload_ == Workload::kAppend) return ObjectOf(line.row);
  const bool deletes = line.kind == Line::Kind::kDelete;
  return ObjectOf({{deletes ? "before" : "after", ObjectOf(line.row)},
                   {deletes ? "after" : "before", "null"},
                   {"op", deletes ? "\"d\"" : "\"u\""}});
}

void Model::Write(const std::string& stream, int file, int lines) {
  const std::string location = Format("{}/{}.jsonl", FolderOf(stream), file);
  std::filesystem::create_directories(world_.disk().RealPath(FolderOf(stream)));
  std::ofstream out(world_.disk().RealPath(location), std::ios::app);
  for (; lines > 0; --lines) {
    Line line = MakeLine(stream, location);
    out << TextOf(line) << '\n';
    files_[location].push_back(std::move(line));
  }
  world_.disk().NoteWritten(location, world_.WallMillis());
}

std::map<int64_t, Model::Line> Model::Apply(const std::map<std::string, int64_t>& lines_taken) const {
  std::map<int64_t, Line> latest;
  for (const auto& [file, count] : lines_taken) {
    for (const Line& line : std::span(files_.at(file)).first(count)) {
      if (line.kind == Line::Kind::kBad) continue;
      Line& now = latest[line.key];
      if (workload_ == Workload::kOrdered && now.version > line.version) continue;
      const std::string old_note = now.row["note"];
      now = line;
      if (line.kind == Line::Kind::kPatch) now.row["note"] = old_note;
    }
  }
  std::erase_if(latest, [](const auto& entry) { return entry.second.kind == Line::Kind::kDelete; });
  return latest;
}

void Model::Compare(std::string_view what, std::vector<std::string> found, std::vector<std::string> expected) const {
  std::ranges::sort(found);
  std::ranges::sort(expected);
  if (found == expected) return;
  std::vector<std::string> lost;
  std::vector<std::string> extra;
  std::ranges::set_difference(expected, found, std::back_inserter(lost));
  std::ranges::set_difference(found, expected, std::back_inserter(extra));
  world_.NoteFailure(Format("{} lost: [{}]; doubled or revived: [{}]", what, Join(lost, " "), Join(extra, " ")));
}

void Model::CheckRows(const Table& table) const {
  const std::map<std::string, int64_t> taken = LinesTaken(table);
  std::vector<std::string> expected;
  for (const auto& [key, line] : Apply(taken)) expected.push_back(ObjectOf(line.row));
  Compare("rows", RowsOf(table, {}), std::move(expected));
}

void Model::CheckAllIsLoaded(const Table& table) const {
  std::map<std::string, int64_t> taken = LinesTaken(table);
  for (const auto& [file, lines] : files_) {
    if (taken[file] == std::ssize(lines)) continue;
    world_.NoteFailure(Format("{} of the {} lines of {} were loaded", taken[file], lines.size(), file));
  }
}

void Model::CheckDeadLetters(const Table& letters) const {
  std::vector<std::string> expected;
  for (const auto& [file, lines] : files_) {
    for (size_t at = 0; at < lines.size(); ++at) {
      if (lines[at].kind != Line::Kind::kBad) continue;
      expected.push_back(ObjectOf({{"source", Format("\"{}\"", file)}, {"line", std::to_string(at + 1)}}));
    }
  }
  Compare("dead letters", RowsOf(letters, {"source", "line"}), std::move(expected));
}

}  // namespace calve::simulation
